// Memory that a JVMTI function returns, given back at the end of the scope.
#pragma once

#include <jvmti.h>

namespace seep::jvm {

template <typename T>
class JvmtiMemory {
 public:
  explicit JvmtiMemory(jvmtiEnv* jvmti, T* memory = nullptr) : jvmti_(jvmti), memory_(memory) {}
  JvmtiMemory(const JvmtiMemory&) = delete;
  JvmtiMemory& operator=(const JvmtiMemory&) = delete;
  ~JvmtiMemory() {
    if (memory_ != nullptr) jvmti_->Deallocate(reinterpret_cast<unsigned char*>(memory_));
  }

  T** out() { return &memory_; }
  T* get() const { return memory_; }

 private:
  jvmtiEnv* jvmti_;
  T* memory_;
};

}  // namespace seep::jvm
