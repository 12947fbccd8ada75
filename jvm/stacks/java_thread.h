// Finds the calling thread's JavaThread without calling into the JVM. Safe inside malloc.
#pragma once

#include <atomic>
#include <cstdint>

#include "jvm/vm/recorder.h"
#include "jvm/vm/vm_layout.h"

namespace seep::jvm {

class JavaThreads {
 public:
  // Returns 0 on any other thread. `called_from_java` says that the native walk came to the JVM's
  // generated code, which only a JavaThread runs; the first such call teaches what they look like.
  uintptr_t Current(const VmLayout& layout, StackMemory& memory, uintptr_t sp,
                    bool called_from_java);

 private:
  std::atomic<unsigned> key_{0};
  std::atomic<uintptr_t> vtable_{0};  // set after the key
};

}  // namespace seep::jvm
