// The steps that every user of JVMTI takes. None is for use in a hook.
#pragma once

#include <jvmti.h>

#include <initializer_list>

namespace seep::jvm {

// Returns null if the JVM has no JVMTI.
inline jvmtiEnv* NewJvmti(JavaVM* vm) {
  void* jvmti = nullptr;
  return vm->GetEnv(&jvmti, JVMTI_VERSION_1_0) == JNI_OK ? static_cast<jvmtiEnv*>(jvmti) : nullptr;
}

// Returns null while the JVM is still starting.
inline JNIEnv* JniIfLive(JavaVM* vm, jvmtiEnv* jvmti) {
  jvmtiPhase phase{};
  void* jni = nullptr;
  const bool live = jvmti->GetPhase(&phase) == JVMTI_ERROR_NONE && phase == JVMTI_PHASE_LIVE;
  return live && vm->GetEnv(&jni, JNI_VERSION_1_6) == JNI_OK ? static_cast<JNIEnv*>(jni) : nullptr;
}

// An event that the JVM refuses just never comes.
inline void Listen(jvmtiEnv* jvmti, const jvmtiCapabilities& capabilities,
                   const jvmtiEventCallbacks& callbacks, std::initializer_list<jvmtiEvent> events) {
  jvmti->AddCapabilities(&capabilities);
  jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
  for (const jvmtiEvent event : events) {
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
  }
}

// Memory that a JVMTI function returns, given back at the end of the scope.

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
