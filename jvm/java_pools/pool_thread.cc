#include "jvm/java_pools/pool_thread.h"

#include <sys/prctl.h>

#include <atomic>

#include "interpose/base/system.h"
#include "interpose/format/pools.h"
#include "jvm/java_pools/jni_references.h"
#include "jvm/java_pools/loaded_packages.h"
#include "jvm/java_pools/netty.h"
#include "jvm/stacks/method_names.h"
#include "jvm/vm/jvmti_calls.h"
#include "jvm/vm/virtual_threads.h"

namespace seep::jvm::pool_thread {
namespace {

constexpr const char* kName = "seep-java";

// The bits of `flags`.
constexpr uint32_t kExists = 1;
constexpr uint32_t kIsNeeded = 2;
constexpr uint32_t kHasChanged = 4;  // a recording has begun or ended
constexpr uint32_t kSawNetty = 8;

// A search of all classes is paid for by a wait of this many times its length.
constexpr uint64_t kWaitAfterSearch = 50;

constinit std::atomic<uint32_t> flags{0};
constinit std::atomic<JavaVM*> java_vm{nullptr};
constinit std::atomic<jvmtiEnv*> environment{nullptr};
constinit std::atomic<bool> is_lasting{false};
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

void Work(bool saw_netty) {
  const uint32_t generation = WantedGeneration();
  const bool has_changed = generation != hooked_generation;
  if (has_changed && generation == 0) {
    UnhookJniReferences();
    hooked_generation = 0;
  }
  const bool restores = has_changed && netty::IsAnyInstrumented();
  const bool searches = generation != 0 && (has_changed || saw_netty);
  JavaVMAttachArgs arguments{JNI_VERSION_1_6, const_cast<char*>(kName), nullptr};
  void* attached = nullptr;
  if ((!restores && !searches) ||
      java_vm.load()->AttachCurrentThreadAsDaemon(&attached, &arguments) != JNI_OK)
    return;
  auto* jni = static_cast<JNIEnv*>(attached);
  if (restores) netty::RestoreAll(environment, JavaCalls(jni));
  if (searches && has_changed) HookJni(jni, generation);
  if (searches) SearchForNetty(JavaCalls(jni), saw_netty);
  java_vm.load()->DetachCurrentThread();
}

void* Run(void*) {
  Syscall(SYS_prctl, PR_SET_NAME, kName);
  uint64_t next_search = 0;
  for (;;) {
    uint32_t seen = flags;
    const uint64_t now = MonotonicNanos();
    const bool saw_netty = (seen & kSawNetty) != 0;
    if ((seen & kHasChanged) != 0 || (saw_netty && now >= next_search)) {
      flags &= ~(seen & (kHasChanged | kSawNetty));
      const uint64_t cpu = ThreadCpuNanos();
      Work(saw_netty);
      if (saw_netty) next_search = now + kWaitAfterSearch * (ThreadCpuNanos() - cpu);
    } else if ((seen & kIsNeeded) != 0) {
      FutexWait(flags, seen, saw_netty ? next_search - now : 3600 * kSecond);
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
  if (WantedGeneration() == 0) return;
  environment = NewJvmtiForVmEvents(vm);
  java_vm = vm;
  is_lasting = true;
}

void OnLive(JNIEnv* jni) {
  if (!is_lasting) return;
  if (const uint32_t generation = WantedGeneration()) HookJni(jni, generation);
  Start(java_vm, 0);
}

void StartForAttach(JavaVM* vm) { Start(vm, kHasChanged); }

void OnRecording(bool begins) {
  // One step sets both, so that the thread cannot end with its work undone.
  const uint32_t dropped = begins || is_lasting ? 0 : kIsNeeded;
  for (uint32_t seen = flags;
       !flags.compare_exchange_weak(seen, (seen & ~dropped) | kHasChanged);) {
  }
  Raise(0);
}

}  // namespace seep::jvm::pool_thread
