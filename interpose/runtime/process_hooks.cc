#include "interpose/runtime/process_hooks.h"

#include <linux/capability.h>
#include <sched.h>

#include <array>
#include <cstring>

#include "interpose/base/syscall_x86_64.h"
#include "interpose/runtime/housekeeper.h"
#include "interpose/runtime/real_function.h"

// X(symbol, what to do around it). None has more than three arguments, and all fit in a register.
#define SEEP_PROCESS_HOOKS(X)     \
  X(exit, End)                    \
  X(_exit, End)                   \
  X(_Exit, End)                   \
  X(quick_exit, End)              \
  X(unshare, Unshare)             \
  X(setns, Alone)                 \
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

struct Call {
  RealFunction& function;
  std::array<long, 3> arguments;

  int operator()() const { return function.Call<int>(arguments[0], arguments[1], arguments[2]); }
};

// The last tick comes before the exit handlers, so what they free stays in the recording.
int End(const Call& call) {
  housekeeper::Finish();
  return call();
}

int Alone(const Call& call) {
  const bool suspended = housekeeper::Suspend();
  const int result = call();
  if (suspended) housekeeper::Resume();
  return result;
}

int Unshare(const Call& call) {
  constexpr long kNeedsOneThread = CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM;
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
  Syscall(SYS_capget, &header, capabilities.data());
  return capabilities;
}

// glibc repeats these calls on every thread, and aborts if they succeed on only some. Capabilities
// belong to a thread, so a host that has changed its own needs a housekeeper that inherits them.
int ChangeCredentials(const Call& call) {
  const Capabilities callers = CapabilitiesOf(0);
  const Capabilities housekeepers = CapabilitiesOf(housekeeper::ThreadId());
  return std::memcmp(&callers, &housekeepers, sizeof callers) == 0 ? call() : Alone(call);
}

// A worker of a server that started as root can no longer create files in root's folder.
int ChangeUser(const Call& call) {
  const auto first = static_cast<int>(call.arguments[0]);
  const bool leaves_root = first > 0 || (first == -1 && static_cast<int>(call.arguments[1]) > 0);
  if (leaves_root && Syscall(SYS_geteuid) == 0) housekeeper::SecureFile();
  return ChangeCredentials(call);
}

}  // namespace

#define SEEP_DEFINE(symbol, around)                                                 \
  static constinit RealFunction real_##symbol(#symbol);                             \
  [[gnu::visibility("default")]] int Hooked##symbol(long, long, long) asm(#symbol); \
  int Hooked##symbol(long a, long b, long c) { return around({real_##symbol, {a, b, c}}); }
SEEP_PROCESS_HOOKS(SEEP_DEFINE)
#undef SEEP_DEFINE

void FindRealProcessFunctions() {
#define SEEP_FIND(symbol, around) real_##symbol.address();
  SEEP_PROCESS_HOOKS(SEEP_FIND)
#undef SEEP_FIND
}

}  // namespace seep
