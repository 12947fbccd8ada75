#include "jvm/agent/service_thread.h"

#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "interpose/base/system.h"
#include "interpose/format/control.h"
#include "interpose/format/pools.h"
#include "jvm/agent/java_events.h"
#include "jvm/agent/java_threads.h"
#include "jvm/agent/park_hook.h"
#include "jvm/java_pools/jni_references.h"
#include "jvm/java_pools/loaded_packages.h"
#include "jvm/java_pools/netty.h"
#include "jvm/stacks/method_names.h"
#include "jvm/vm/jvmti_calls.h"
#include "jvm/vm/stack_chunks.h"
#include "jvm/vm/virtual_threads.h"

namespace seep::jvm::service_thread {
namespace {

constexpr const char* kName = format::kJavaThreadName;

// The bits of `flags`.
constexpr uint32_t kExists = 1;
constexpr uint32_t kIsNeeded = 2;
constexpr uint32_t kHasChanged = 4;  // a recording has begun or ended
constexpr uint32_t kSawNetty = 8;
constexpr uint32_t kSawShortName = 16;

// A search of all classes is paid for by a wait of this many times its length.
constexpr uint64_t kWaitAfterSearch = 50;
// The same goes for a look at all threads, which comes again and again.
constexpr uint64_t kWaitAfterLook = 300;
constexpr uint64_t kShortestWaitAfterLook = 200 * kMillisecond;
constexpr uint64_t kLongestWaitAfterLook = 2 * kSecond;
// A deadlock from before the recording shows in the second look.
constexpr int kLooksAtFirst = 2;

constinit std::atomic<uint32_t> flags{0};
constinit std::atomic<JavaVM*> java_vm{nullptr};
constinit std::atomic<jvmtiEnv*> environment{nullptr};
constinit std::atomic<bool> is_lasting{false};
constinit std::atomic<void (*)(JNIEnv*)> preparation{nullptr};
// The recording for which JNI is hooked, or 0.
constinit std::atomic<uint32_t> hooked_generation{0};

void Raise(uint32_t bits) {
  flags |= bits;
  FutexWake(flags, 1);
}

uint32_t WantedGeneration() {
  return recorder->wanted_events().Has(format::Event::kMemory) ? recorder->generation() : 0;
}

void HookJni(JNIEnv* jni, uint32_t generation) {
  hooked_generation = generation;
  HookJniReferences(jni);
  recorder->intern(format::TextKind::kEntryPoint, {format::kGlobalReferenceEntry});
}

// A first environment would slow down virtual threads for good, so it needs a sign of Netty.
void SearchForNetty(JavaCalls java, bool is_surely_there) {
  if (environment == nullptr &&
      (is_surely_there || !WouldSlowVirtualThreads() || IsPackageLoaded(java, "netty")))
    environment = NewJvmti(java_vm);
  if (environment != nullptr) netty::InstrumentAll(environment, java);
}

template <typename Work>
void InJvm(Work work) {
  JavaVMAttachArgs arguments{JNI_VERSION_1_6, const_cast<char*>(kName), nullptr};
  void* attached = nullptr;
  if (java_vm.load()->AttachCurrentThreadAsDaemon(&attached, &arguments) != JNI_OK) return;
  work(static_cast<JNIEnv*>(attached));
  java_vm.load()->DetachCurrentThread();
}

void UpdatePools(bool saw_netty) {
  const uint32_t generation = WantedGeneration();
  const bool has_changed = generation != hooked_generation;
  if (has_changed && generation == 0) {
    UnhookJniReferences();
    hooked_generation = 0;
  }
  const bool restores = has_changed && netty::IsAnyInstrumented();
  const bool searches = generation != 0 && (has_changed || saw_netty);
  if (!restores && !searches) return;
  InJvm([&](JNIEnv* jni) {
    if (restores) netty::RestoreAll(environment, JavaCalls(jni));
    if (searches && has_changed) HookJni(jni, generation);
    if (searches) SearchForNetty(JavaCalls(jni), saw_netty);
  });
}

// Does what an attach has left until its recording is there.
void PrepareAttached() {
  if (recorder->generation() == 0 || preparation == nullptr) return;
  InJvm([](JNIEnv* jni) {
    ReportThreadNames(JavaCalls(jni));
    preparation.exchange(nullptr)(jni);
    if (jvmtiEnv* jvmti = LockEnvironment()) HookPark(jvmti, JavaCalls(jni));
  });
}

// Looks at the threads when there is a reason to.
class ThreadWatch {
 public:
  // Returns how long it has nothing to do.
  uint64_t Look() {
    const uint32_t generation = LockEnvironment() != nullptr ? recorder->generation() : 0;
    if (std::exchange(generation_, generation) != generation) looks_left_ = kLooksAtFirst;
    if (generation == 0 && (flags & kSawShortName) == 0) return 3600 * kSecond;
    const uint64_t now = MonotonicNanos();
    if (now < next_) return next_ - now;
    const bool wants_names = (flags.fetch_and(~kSawShortName) & kSawShortName) != 0;
    const bool wants_waits = generation != 0 && (looks_left_ > 0 || HasLockWaits());
    const uint64_t cpu = ThreadCpuNanos();
    if (wants_names || wants_waits) {
      InJvm([&](JNIEnv* jni) {
        if (wants_names) ReportThreadNames(JavaCalls(jni));
        if (wants_waits)
          looks_left_ = ReportLastingWaits(JavaCalls(jni), generation) ? 1 : looks_left_ - 1;
      });
    }
    // The first look loads classes, which says nothing of the next one's cost.
    const uint64_t cost = std::min(ThreadCpuNanos() - cpu, 2 * cost_ + kMillisecond);
    cost_ = cost;
    // Until its name is known, a thread's samples go by the short one.
    const uint64_t shortest = generation != 0 ? kShortestWaitAfterLook : 10 * kMillisecond;
    next_ = now + std::clamp(cost * kWaitAfterLook, shortest, kLongestWaitAfterLook);
    return 0;
  }

 private:
  uint32_t generation_ = 0;
  int64_t looks_left_ = 0;
  uint64_t next_ = 0;
  uint64_t cost_ = 0;
};

void* Run(void*) {
  Syscall(SYS_prctl, PR_SET_NAME, kName);
  ThreadWatch threads;
  uint64_t next_search = 0;
  for (;;) {
    uint32_t seen = flags;
    const uint64_t now = MonotonicNanos();
    const bool saw_netty = (seen & kSawNetty) != 0;
    if ((seen & kHasChanged) != 0 || (saw_netty && now >= next_search)) {
      flags &= ~(seen & (kHasChanged | kSawNetty));
      PrepareAttached();
      const uint64_t cpu = ThreadCpuNanos();
      UpdatePools(saw_netty);
      if (saw_netty) next_search = now + kWaitAfterSearch * (ThreadCpuNanos() - cpu);
    } else if ((seen & kIsNeeded) != 0) {
      FutexWait(flags, seen, std::min(threads.Look(), saw_netty ? next_search - now : UINT64_MAX));
    } else if (flags.compare_exchange_strong(seen, 0)) {
      return nullptr;
    }
  }
}

void Start(JavaVM* vm, uint32_t bits) {
  java_vm = vm;
  method_names.Watch([](std::string_view class_name) {
    if (netty::TakesChunks(class_name)) Raise(kSawNetty);
  });
  if ((flags.fetch_or(kExists | kIsNeeded | bits) & kExists) != 0) return Raise(0);
  if (!recorder->start_thread(Run)) flags = 0;
}

}  // namespace

void StartAtLaunch(JavaVM* vm) {
  if (WantedGeneration() != 0) environment = NewJvmtiForVmEvents(vm);
  java_vm = vm;
  is_lasting = WantedGeneration() != 0 || recorder->wanted_events().Has(format::Event::kLock);
}

void OnLive(JNIEnv* jni) {
  LearnStackChunks(JavaCalls(jni));
  if (jvmtiEnv* jvmti = LockEnvironment()) HookPark(jvmti, JavaCalls(jni));
  if (!is_lasting) return;
  if (const uint32_t generation = WantedGeneration()) HookJni(jni, generation);
  Start(java_vm, 0);
}

void StartForAttach(JavaVM* vm, void (*prepare)(JNIEnv*)) {
  preparation = prepare;
  recorder->set_name_listener([] {
    if ((flags & (kExists | kSawShortName)) == kExists) Raise(kSawShortName);
  });
  Start(vm, kHasChanged);
}

void OnRecording(bool begins) {
  // One step sets both, so that the thread cannot end with its work undone.
  const uint32_t dropped = begins || is_lasting ? 0 : kIsNeeded;
  for (uint32_t seen = flags;
       !flags.compare_exchange_weak(seen, (seen & ~dropped) | kHasChanged);) {
  }
  Raise(0);
}

}  // namespace seep::jvm::service_thread
