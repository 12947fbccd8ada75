#include "jvm/agent/park_hook.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "interpose/base/system.h"
#include "jvm/agent/helper.h"
#include "jvm/agent/java_events.h"
#include "jvm/vm/peek.h"
#include "jvm/vm/recorder.h"

namespace seep::jvm {
namespace {

using ParkFunction = void(JNICALL*)(JNIEnv*, jobject, jboolean, jlong);

// A thread also parks while it waits for work, on a condition, a future or a latch.
constexpr std::array kLockClassNames = {"java/util/concurrent/locks/ReentrantLock$Sync",
                                        "java/util/concurrent/locks/ReentrantReadWriteLock$Sync",
                                        "java/util/concurrent/locks/StampedLock",
                                        "java/util/concurrent/Semaphore$Sync"};

// These are set once, before the hook is first bound.
constinit uintptr_t method_size = 0;
constinit uint32_t jvm_module = 0;
constinit jclass unsafe_class = nullptr;
constinit jfieldID blocker_field = nullptr;
constinit std::array<jclass, kLockClassNames.size()> lock_classes{};
constinit ParkFunction real_park = nullptr;

constinit std::atomic<jvmtiEnv*> park_environment{nullptr};

void JNICALL RebindPark(JNIEnv* jni, jclass, jlong function) {
  const JNINativeMethod method{const_cast<char*>("park"), const_cast<char*>("(ZJ)V"),
                               reinterpret_cast<void*>(function)};
  jni->RegisterNatives(unsafe_class, &method, 1);
}

// Returns 0 unless the calling thread is about to wait for a lock.
uint32_t SeriesOfPark(jvmtiEnv* jvmti, JavaCalls java, uint32_t generation) {
  jthread thread = nullptr;
  if (jvmti->GetCurrentThread(&thread) != JVMTI_ERROR_NONE || thread == nullptr) return 0;
  jobject blocker = java->GetObjectField(thread, blocker_field);
  const auto is_it = [&](jclass type) { return java->IsInstanceOf(blocker, type) != JNI_FALSE; };
  if (blocker == nullptr || std::ranges::none_of(lock_classes, is_it)) return 0;
  return BeginLockWait(jvmti, generation, java->GetObjectClass(blocker));
}

void JNICALL TimedPark(JNIEnv* jni, jobject unsafe, jboolean is_absolute, jlong time) {
  jvmtiEnv* jvmti = park_environment;
  const std::optional<uint32_t> generation = jvmti != nullptr ? GenerationOf(jvmti) : std::nullopt;
  if (!generation && jvmti != nullptr && park_environment.compare_exchange_strong(jvmti, nullptr)) {
    RebindPark(jni, nullptr, reinterpret_cast<jlong>(real_park));
    JavaCalls(jni).Checked(true);
    // The next recording may have bound the hook meanwhile.
    if (park_environment != nullptr) RebindPark(jni, nullptr, reinterpret_cast<jlong>(TimedPark));
  }
  const uint32_t series = generation ? SeriesOfPark(jvmti, JavaCalls(jni), *generation) : 0;
  const uint64_t start = series != 0 ? MonotonicNanos() : 0;
  real_park(jni, unsafe, is_absolute, time);
  if (generation && series != 0) EndLockWait(*generation, series, MonotonicNanos() - start);
}

// A jmethodID points to the address of a Method, and a native one's function follows that.
ParkFunction FunctionOf(jmethodID method) {
  const CheckedReads checked_reads;
  auto* function = Peek<void*>(Peek<uintptr_t>(reinterpret_cast<uintptr_t>(method)) + method_size);
  const bool is_jvms = function != nullptr && recorder->module_at(function) == jvm_module;
  return is_jvms ? reinterpret_cast<ParkFunction>(function) : nullptr;
}

bool PrepareParkHook(JavaCalls java) {
  if (real_park != nullptr) return true;
  jclass unsafe = java.Class("jdk/internal/misc/Unsafe");
  if (unsafe == nullptr) unsafe = java.Class("sun/misc/Unsafe");
  jmethodID park =
      unsafe == nullptr ? nullptr : java.Checked(java->GetMethodID(unsafe, "park", "(ZJ)V"));
  blocker_field = java.Checked(
      java->GetFieldID(java.Class("java/lang/Thread"), "parkBlocker", "Ljava/lang/Object;"));
  if (park == nullptr || blocker_field == nullptr || method_size == 0) return false;
  for (size_t index = 0; index < lock_classes.size(); ++index) {
    jclass type = java.Class(kLockClassNames[index]);
    if (type == nullptr) return false;
    lock_classes[index] = static_cast<jclass>(java->NewGlobalRef(type));
  }
  unsafe_class = static_cast<jclass>(java->NewGlobalRef(unsafe));
  if (!BindHelperMethod(java, "rebindPark", "(J)V", reinterpret_cast<void*>(RebindPark)))
    return false;
  real_park = FunctionOf(park);
  return real_park != nullptr;
}

}  // namespace

void FindNativeMethods(const VmStructs& structs) {
  method_size = structs.SizeOf("Method").value_or(0);
}

void HookPark(jvmtiEnv* jvmti, JavaCalls java) {
  const LocalFrame frame(java);
  jvm_module = recorder->module_at(reinterpret_cast<void*>(jvmti->functions->GetCurrentThread));
  if (PrepareParkHook(java)) {
    park_environment = jvmti;
    if (java.RunStatic(HelperClass(java), "bindPark", "(J)V", reinterpret_cast<jlong>(TimedPark)))
      return;
  }
  recorder->intern(
      format::TextKind::kWarning,
      {"java_locks:Waits for the locks of java.util.concurrent are not recorded, since "
       "Unsafe.park cannot be hooked. Another profiler may have done so."});
}

}  // namespace seep::jvm
