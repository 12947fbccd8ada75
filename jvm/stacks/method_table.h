// Names and lines by jmethodID, copied when a class is prepared: inside malloc JVMTI cannot be
// asked, and later the class may be gone. Bounded, so that class churn cannot make it grow for
// ever.
#pragma once

#include <jvmti.h>

#include <optional>
#include <string_view>

namespace seep::jvm::method_table {

struct Method {
  std::string_view class_name;
  std::string_view name;
  std::string_view source_file;
  int line = 0;
};

// Calls JVMTI, so not from a hook.
void AddClass(jvmtiEnv* jvmti, jclass java_class);

// It is safe inside malloc. It takes the table's lock, which is never held across a call to the
// JVM.
std::optional<Method> Find(jmethodID method, int bytecode_index);

}  // namespace seep::jvm::method_table
