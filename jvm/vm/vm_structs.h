// The tables in which HotSpot describes its own data structures, for debuggers (vmStructs.cpp).
// They are constant data, so they can be read before the JVM is created. Not for use in a hook.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace seep::jvm {

class VmStructs {
 public:
  explicit VmStructs(void* libjvm) : libjvm_(libjvm) {}

  // A field's offset, or a static field's address.
  std::optional<uintptr_t> Field(std::string_view type, std::string_view field) const;
  std::optional<uintptr_t> SizeOf(std::string_view type) const;

  // The address of a static field in the table for JVMCI's compilers (vmStructs_jvmci.cpp).
  std::optional<uintptr_t> StaticFieldForCompilers(std::string_view type,
                                                   std::string_view field) const;

 private:
  uintptr_t Exported(const char* symbol) const;

  void* libjvm_;
};

}  // namespace seep::jvm
