#include "interpose/hooks/process_hooks.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>

#include <array>
#include <cstring>

#include "interpose/base/fork_gate.h"
#include "interpose/base/real_function.h"
#include "interpose/base/sandbox.h"
#include "interpose/base/system.h"
#include "interpose/hooks/memory_locking.h"
#include "interpose/platform/cpu.h"
#include "interpose/platform/newer_linux.h"
#include "interpose/platform/syscall.h"
#include "interpose/session/current_session.h"
#include "interpose/session/host_requests.h"
#include "interpose/session/lifecycle.h"
#include "interpose/session/worker.h"
#include "interpose/sources/cpu/platform/timer_signal.h"
#include "interpose/sources/cpu/signal_stack.h"

// These are written in assembly, in the platform folder.
extern "C" void seep_clone();
extern "C" void seep_prctl();
extern "C" void seep_syscall();

// X(symbol, what to do around it). None has more than three arguments, and all fit in a register.
#define SEEP_PROCESS_HOOKS(X)     \
  X(exit, Exit)                   \
  X(_exit, Exit)                  \
  X(_Exit, Exit)                  \
  X(quick_exit, Exit)             \
  X(unshare, Unshare)             \
  X(setns, EnterNamespace)        \
  X(chroot, ChangeRoot)           \
  X(sigaltstack, SetSignalStack)  \
  X(mlockall, LockAll)            \
  X(setuid, ChangeUser)           \
  X(seteuid, ChangeUser)          \
  X(setreuid, ChangeUser)         \
  X(setresuid, ChangeUser)        \
  X(setgid, ChangeGroup)          \
  X(setegid, ChangeGroup)         \
  X(setregid, ChangeGroup)        \
  X(setresgid, ChangeGroup)       \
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
[[gnu::noinline]] int Exit(const Call& call) {
  // This pushes the caller's registers, which may hold pointers, right below the frame's address.

  __builtin_unwind_init();
  lifecycle::Finish(static_cast<char*>(__builtin_frame_address(0)) - kPushedRegisterBytes);
  return call();
}

int CallSingleThreaded(const Call& call) {
  host_requests::KeepFiles();
  const bool suspended = lifecycle::Suspend();
  const int result = call();
  if (suspended) lifecycle::Resume();
  return result;
}

int Unshare(const Call& call) {
  if ((call.arguments[0] & CLONE_NEWNS) != 0) host_requests::KeepFiles();
  return (call.arguments[0] & kNeedsOneThread) != 0 ? CallSingleThreaded(call) : call();
}

int ChangeRoot(const Call& call) {
  host_requests::UpdateFile();
  host_requests::KeepFiles();
  return call();
}

int SetSignalStack(const Call& call) {
  const long result = signal_stack::Exchange(reinterpret_cast<const stack_t*>(call.arguments[0]),
                                             reinterpret_cast<stack_t*>(call.arguments[1]),
                                             CpuSource::IsSampling());
  if (result != 0) errno = static_cast<int>(-result);
  return result == 0 ? 0 : -1;
}

int LockAll(const Call& call) {
  const auto flags = static_cast<int>(call.arguments[0]);
  const int saved_errno = errno;
  if (call() != 0 && (errno != ENOMEM || !memory_locking::LockHostsMemory(flags))) return -1;
  memory_locking::UnlockOwnMemory(flags);
  errno = saved_errno;
  return 0;
}

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

Capabilities CapabilitiesOf(int thread) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, thread};
  Capabilities capabilities{};
  Syscall(SYS_capget, &header, capabilities.data());
  return capabilities;
}

// glibc repeats these calls on every thread, and aborts if they succeed on only some. Capabilities
// belong to a thread, so a host that has changed its own needs a new thread for the worker, which
// inherits them.
int ChangeCredentials(const Call& call) {
  if (worker.ThreadId() == 0) return call();
  if (forbidden_calls[SYS_capget]) return CallSingleThreaded(call);
  const Capabilities callers = CapabilitiesOf(0);
  const Capabilities background = CapabilitiesOf(worker.ThreadId());
  return std::memcmp(&callers, &background, sizeof callers) == 0 ? call()
                                                                 : CallSingleThreaded(call);
}

bool LeavesRoot(const Call& call) {
  const auto first = static_cast<int>(call.arguments[0]);
  return (first > 0 || (first == -1 && static_cast<int>(call.arguments[1]) > 0)) &&
         lifecycle::IsActive() && Syscall(SYS_geteuid) <= 0;
}

// A process that has changed its group or user may no longer open its own files in /proc.
int ChangeGroup(const Call& call) {
  if (LeavesRoot(call)) host_requests::KeepFiles();
  return ChangeCredentials(call);
}

// A child of a server that started as root can no longer create files in root's folder.
int ChangeUser(const Call& call) {
  if (LeavesRoot(call)) host_requests::UpdateFile();
  return ChangeGroup(call);
}

constinit RealFunction real_clone("clone");
constinit RealFunction real_prctl("prctl");
constinit RealFunction real_syscall("syscall");

long SyscallSingleThreaded(long number, long first, long second) {
  return CallSingleThreaded({real_syscall, {number, first, second}});
}

// Before glibc 2.14 only seep defines setns, and a program that looks for it finds that.
int EnterNamespace(const Call& call) {
  if (call.function.address() != nullptr) return CallSingleThreaded(call);
  return static_cast<int>(SyscallSingleThreaded(kSetns, call.arguments[0], call.arguments[1]));
}

void BeforeRawClone(long flags) {
  if ((flags & CLONE_VM) == 0 && lifecycle::IsActive()) fork_gate::BeforeRawClone();
}

constinit RealFunction real_pthread_exit("pthread_exit");

// This hook is reached only by patching. A preloaded library learns of the main thread's end from a
// pthread key.
void ExitThread(void* result) {
  if (lifecycle::IsActive() && ThreadId() == ProcessId()) lifecycle::MainThreadEnded();
  real_pthread_exit.Call<void>(result);
}

void StopSamplingCpu(std::string_view because) {
  const SessionRef session(SessionRef::kAny);
  if (!session || !CpuSource::IsSampling() || session->collector.process.pid != ProcessId()) return;
  session->cpu.Stop();
  session->collector.Warn(
      {"cpu_sampling:CPU time was sampled only until the program ", because, "."});
}

void BeforeSeccomp(bool is_strict, long filter) {
  const CallSet fatal =
      is_strict ? ~CallSet() : sandbox::Examine(reinterpret_cast<const sock_fprog*>(filter));
  if (lifecycle::IsActive() && (fatal & CallsFor(Purpose::kRecording)).any()) {
    lifecycle::GiveUp(
        "sandbox:The program entered a seccomp sandbox, which would have killed it for seep's "
        "system calls.");
  } else if ((fatal & CallsFor(Purpose::kCpuSampling)).any()) {
    StopSamplingCpu("entered a seccomp sandbox that forbids timers");
  }
  if (!is_strict && filter != 0) host_requests::KeepFiles();
  sandbox::Forbid(fatal);
}

}  // namespace

extern "C" void* seep_route_clone(void*, void*, int flags) {
  BeforeRawClone(flags);
  return real_clone.address();
}

extern "C" void* seep_route_prctl(int option, long mode, long filter) {
  if (option == PR_SET_DUMPABLE && mode == 0) host_requests::KeepFiles();
  if (option == PR_SET_TSC) AvoidFastClock();
  if (option == PR_SET_SECCOMP) {
    BeforeSeccomp(static_cast<int>(mode) == seccomp::kModeStrict, filter);
  }
  return real_prctl.address();
}

extern "C" void* seep_route_syscall(long number, long first, long second, long third) {
  if (void* hook = RouteMappingSyscall(number)) return hook;
  switch (number) {
    case SYS_clone:
    case kFork:
    case kClone3:
      BeforeRawClone(number == SYS_clone ? first : 0);
      break;
    case SYS_unshare:
      return (first & kNeedsOneThread) != 0 ? reinterpret_cast<void*>(&SyscallSingleThreaded)
                                            : real_syscall.address();
    case kSetns:
      return reinterpret_cast<void*>(&SyscallSingleThreaded);
    case kMemfdCreate:
      return reinterpret_cast<void*>(&MemfdCreateThroughSyscall);
    case kLandlockRestrictSelf:
      host_requests::KeepFiles();
      break;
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
      if (static_cast<int>(first) == timer_signal::Number() && second != 0)
        StopSamplingCpu("took over signal 33, which seep uses for samples");
      break;
    case SYS_exit:
      // glibc does not learn of it, so nothing else would end the worker.
      if (lifecycle::IsActive() && ThreadId() == ProcessId()) {
        lifecycle::FinishAndLeave();
      }
      break;
    case SYS_exit_group:
      lifecycle::Finish();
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
