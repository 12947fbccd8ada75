#include "interpose/runtime/process_hooks.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>

#include <array>
#include <cstring>

#include "interpose/base/fork_gate.h"
#include "interpose/base/optional_calls.h"
#include "interpose/base/real_function.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/base/sandbox.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"
#include "interpose/cpu/cpu_sampling.h"
#include "interpose/cpu/signal_glibc.h"
#include "interpose/platform/newer_linux.h"
#include "interpose/platform/syscall.h"
#include "interpose/runtime/housekeeper.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/session.h"
#include "interpose/runtime/timeline.h"

// In jump_hooks_x86_64.S.
extern "C" void seep_clone();
extern "C" void seep_prctl();
extern "C" void seep_syscall();

// X(symbol, what to do around it). None has more than three arguments, and all fit in a register.
#define SEEP_PROCESS_HOOKS(X)     \
  X(exit, End)                    \
  X(_exit, End)                   \
  X(_Exit, End)                   \
  X(quick_exit, End)              \
  X(unshare, Unshare)             \
  X(setns, EnterNamespace)        \
  X(chroot, ChangeRoot)           \
  X(setuid, ChangeUser)           \
  X(seteuid, ChangeUser)          \
  X(setreuid, ChangeUser)         \
  X(setresuid, ChangeUser)        \
  X(setgid, ChangeCredentials)    \
  X(setegid, ChangeCredentials)   \
  X(setregid, ChangeCredentials)  \
  X(setresgid, ChangeCredentials) \
  X(setgroups, ChangeCredentials) \
  X(initgroups, ChangeCredentials)

namespace seep {
namespace {

constexpr long kNeedsOneThread = CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM;

struct Call {
  RealFunction& function;
  std::array<long, 3> arguments;

  int operator()() const { return function.Call<int>(arguments[0], arguments[1], arguments[2]); }
};

// The last tick comes before the exit handlers, so what they free stays in the recording.
[[gnu::noinline]] int End(const Call& call) {
  // This pushes the caller's registers, which may hold pointers, right below the frame's address.
  constexpr size_t kPushedBytes = 5 * sizeof(uintptr_t);
  __builtin_unwind_init();
  housekeeper::FinishAbove(static_cast<char*>(__builtin_frame_address(0)) - kPushedBytes);
  return call();
}

int Alone(const Call& call) {
  const bool suspended = housekeeper::Suspend();
  const int result = call();
  if (suspended) housekeeper::Resume();
  return result;
}

int Unshare(const Call& call) {
  return (call.arguments[0] & kNeedsOneThread) != 0 ? Alone(call) : call();
}

int ChangeRoot(const Call& call) {
  housekeeper::SecureFile();
  return call();
}

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

Capabilities CapabilitiesOf(int thread) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, thread};
  Capabilities capabilities{};
  OptionalCall(SYS_capget, &header, capabilities.data());
  return capabilities;
}

// glibc repeats these calls on every thread, and aborts if they succeed on only some. Capabilities
// belong to a thread, so a host that has changed its own needs a housekeeper that inherits them.
int ChangeCredentials(const Call& call) {
  if (housekeeper::ThreadId() == 0) return call();
  if (sandbox::Forbids(SYS_capget)) return Alone(call);
  const Capabilities callers = CapabilitiesOf(0);
  const Capabilities housekeepers = CapabilitiesOf(housekeeper::ThreadId());
  return std::memcmp(&callers, &housekeepers, sizeof callers) == 0 ? call() : Alone(call);
}

// A worker of a server that started as root can no longer create files in root's folder.
int ChangeUser(const Call& call) {
  const auto first = static_cast<int>(call.arguments[0]);
  const bool leaves_root = first > 0 || (first == -1 && static_cast<int>(call.arguments[1]) > 0);
  if (leaves_root && !housekeeper::Finished() && OptionalCall(SYS_geteuid) <= 0) {
    housekeeper::SecureFile();
  }
  return ChangeCredentials(call);
}

constinit RealFunction real_clone("clone");
constinit RealFunction real_prctl("prctl");
constinit RealFunction real_syscall("syscall");

long AloneInSyscall(long number, long first, long second) {
  return Alone({real_syscall, {number, first, second}});
}

// Before glibc 2.14 only seep defines it, and a program that looks for it finds that.
int EnterNamespace(const Call& call) {
  if (call.function.address() != nullptr) return Alone(call);
  return static_cast<int>(AloneInSyscall(kSetns, call.arguments[0], call.arguments[1]));
}

void BeforeRawClone(long flags) {
  if ((flags & CLONE_VM) == 0 && !housekeeper::Finished()) fork_gate::BeforeRawClone();
}

constinit RealFunction real_pthread_exit("pthread_exit");

// Only for patching. Otherwise a key of the main thread tells when it ends.
void ExitThread(void* result) {
  if (!housekeeper::Finished() && Syscall(SYS_gettid) == Syscall(SYS_getpid))
    housekeeper::MainThreadEnded();
  real_pthread_exit.Call<void>(result);
}

void StopSamplingCpu(std::string_view because) {
  const ReentryGuard guard;
  if (!cpu_sampling::IsOn() || identity.pid != ProcessId()) return;
  cpu_sampling::Stop();
  texts::Intern(format::TextKind::kWarning,
                {"cpu_sampling:CPU time was sampled only until the program ", because, "."});
}

void BeforeSeccomp(bool is_strict, long filter) {
  if (housekeeper::Finished()) return;
  if (!is_strict && sandbox::Admit(reinterpret_cast<const sock_fprog*>(filter))) {
    if (sandbox::ForbidsCpuSampling())
      StopSamplingCpu("entered a seccomp sandbox that forbids timers");
    return;
  }
  if (const ReentryGuard guard; recorder::Start()) {
    texts::Intern(format::TextKind::kWarning,
                  {"sandbox:The program entered a seccomp sandbox, which would "
                   "have killed it for seep's system calls."});
  }
  {
    const ReentryGuard guard;
    session::EndBorrowing();
  }
  timeline::GiveUp();
  if (!identity.is_attached || !housekeeper::Stop()) housekeeper::FinishAndLeave();
}

}  // namespace

extern "C" void* seep_route_clone(void*, void*, int flags) {
  BeforeRawClone(flags);
  return real_clone.address();
}

extern "C" void* seep_route_prctl(int option, long mode, long filter) {
  if (option == PR_SET_SECCOMP) {
    BeforeSeccomp(static_cast<int>(mode) == seccomp::kModeStrict, filter);
  }
  return real_prctl.address();
}

extern "C" void* seep_route_syscall(long number, long first, long second, long third) {
  if (void* hook = RouteMappingSyscall(number)) return hook;
  switch (number) {
    case SYS_clone:
    case SYS_fork:
    case kClone3:
      BeforeRawClone(number == SYS_clone ? first : 0);
      break;
    case SYS_unshare:
      return (first & kNeedsOneThread) != 0 ? reinterpret_cast<void*>(&AloneInSyscall)
                                            : real_syscall.address();
    case kSetns:
      return reinterpret_cast<void*>(&AloneInSyscall);
    case SYS_prctl:
      seep_route_prctl(static_cast<int>(first), second, third);
      break;
    case kSeccomp: {
      const auto operation = static_cast<unsigned>(first);
      // Strict mode with flags is how libseccomp probes for the call.
      const bool is_strict = operation == seccomp::kSetStrict && static_cast<unsigned>(second) == 0;
      if (is_strict || operation == seccomp::kSetFilter) BeforeSeccomp(is_strict, third);
      break;
    }
    case SYS_rt_sigaction:
      // Spawners reset every signal like this, and the next sample would then kill the process.
      if (static_cast<int>(first) == cpu_signal::kNumber && second != 0)
        StopSamplingCpu("took signal 33");
      break;
    case SYS_exit:
      // glibc does not learn of it, so nothing else would end the housekeeper.
      if (!housekeeper::Finished() && Syscall(SYS_gettid) == Syscall(SYS_getpid)) {
        housekeeper::FinishAndLeave();
      }
      break;
    case SYS_exit_group:
      housekeeper::Finish();
      break;
    default:
      break;
  }
  return real_syscall.address();
}

#define SEEP_DEFINE(symbol, around)                                                 \
  static constinit RealFunction real_##symbol(#symbol);                             \
  [[gnu::visibility("default")]] int Hooked##symbol(long, long, long) asm(#symbol); \
  int Hooked##symbol(long a, long b, long c) { return around({real_##symbol, {a, b, c}}); }
SEEP_PROCESS_HOOKS(SEEP_DEFINE)
#undef SEEP_DEFINE

std::span<const SystemHook> ProcessHooks() {
#define SEEP_LIST(symbol, around) \
  SystemHook{&real_##symbol, reinterpret_cast<void*>(&Hooked##symbol)},
  static const std::array kHooks = {
      SystemHook{&real_clone, reinterpret_cast<void*>(&seep_clone)},
      SystemHook{&real_prctl, reinterpret_cast<void*>(&seep_prctl)},
      SystemHook{&real_syscall, reinterpret_cast<void*>(&seep_syscall)},
      SystemHook{&real_pthread_exit, reinterpret_cast<void*>(&ExitThread)},
      SEEP_PROCESS_HOOKS(SEEP_LIST)};
#undef SEEP_LIST
  return kHooks;
}

}  // namespace seep
