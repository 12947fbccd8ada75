// JVMTI's sampled allocations, of JDK 11 and later. They are declared here so that the agent builds
// with the headers of JDK 8. The numbers are the specification's.
#pragma once

#include <jvmti.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

namespace seep::jvm::allocation_sampling {

inline constexpr jint kVersion = 0x300b0000;
inline constexpr int kEvent = 86;

using Callback = void(JNICALL*)(jvmtiEnv*, JNIEnv*, jthread, jobject, jclass, jlong size);

inline jvmtiCapabilities Capability() {
  constexpr size_t kBit = 43;
  jvmtiCapabilities capabilities{};
  reinterpret_cast<unsigned char*>(&capabilities)[kBit / 8] = 1 << kBit % 8;
  return capabilities;
}

inline void SetCallbacks(jvmtiEnv* jvmti, const jvmtiEventCallbacks& others, Callback callback) {
  std::array<Callback, kEvent - JVMTI_MIN_EVENT_TYPE_VAL + 1> all{};
  std::memcpy(static_cast<void*>(all.data()), &others, std::min(sizeof others, sizeof all));
  all.back() = callback;
  jvmti->SetEventCallbacks(reinterpret_cast<const jvmtiEventCallbacks*>(all.data()), sizeof all);
}

inline void SetInterval(jvmtiEnv* jvmti, jint bytes) {
  constexpr size_t kFunctionNumber = 156;
  using Function = jvmtiError(JNICALL*)(jvmtiEnv*, jint);
  reinterpret_cast<const Function*>(jvmti->functions)[kFunctionNumber - 1](jvmti, bytes);
}

}  // namespace seep::jvm::allocation_sampling
