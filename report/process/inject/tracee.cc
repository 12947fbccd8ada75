#include "report/process/inject/tracee.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "interpose/platform/newer_linux.h"
#include "report/process/inject/wait.h"

namespace seep {
namespace {

using namespace std::chrono_literals;

// include/linux/errno.h. A program never sees these.
enum Restart : long {
  kUnlessHandled = -512,
  kAlways = -513,
  kWithoutHandler = -514,
  kWithRest = -516
};

constexpr long kIoUringEnter = 426;
constexpr long kEpollPwait2 = 441;

// signal(7): after any stop these fail with EINTR, where others are restarted. Calls on sockets do
// so if they have a timeout.
constexpr auto kFailAfterStop = std::to_array<long>(
    {SYS_epoll_wait, SYS_epoll_pwait,  kEpollPwait2, SYS_rt_sigtimedwait, SYS_semop,
     SYS_semtimedop, SYS_io_getevents, SYS_read,     SYS_readv,           SYS_recvfrom,
     SYS_recvmsg,    SYS_recvmmsg,     SYS_accept,   SYS_accept4,         SYS_connect,
     SYS_write,      SYS_writev,       SYS_sendto,   SYS_sendmsg,         SYS_sendmmsg,
     SYS_sendfile,   SYS_splice,       kIoUringEnter});

long Result(const user_regs_struct& registers) {
  return static_cast<long>(registers.orig_rax) < 0 ? 0 : static_cast<long>(registers.rax);
}

}  // namespace

bool WasBlocked(const user_regs_struct& registers) {
  const long result = Result(registers);
  return result == kUnlessHandled || result == kAlways || result == kWithoutHandler ||
         result == kWithRest;
}

user_regs_struct AsWaiting(user_regs_struct registers) {
  registers.rax = kWithoutHandler;
  return registers;
}

user_regs_struct AsResumed(user_regs_struct registers) {
  constexpr int kSyscallInstructionBytes = 2;
  if (WasBlocked(registers)) {
    registers.rax = Result(registers) == kWithRest ? SYS_restart_syscall : registers.orig_rax;
    registers.rip -= kSyscallInstructionBytes;
  }
  registers.orig_rax = -1;
  return registers;
}

Tracee::Tracee(int thread) : thread_(thread) {
  if (syscall(SYS_ptrace, kPtraceSeize, thread, nullptr, nullptr) != 0) {
    error_ = errno;
    return;
  }
  syscall(SYS_ptrace, kPtraceInterrupt, thread, nullptr, nullptr);
  if (!Wait()) return;
  original_ = Registers();
  if (Result(original_) == -EINTR && std::ranges::count(kFailAfterStop, original_.orig_rax) > 0) {
    Amend(AsWaiting(original_));
  }
}

Tracee::~Tracee() {
  if (!is_held_) return;
  if (signal_ == 0 && deferred_.si_signo != 0) {
    signal_ = deferred_.si_signo;
    ptrace(PTRACE_SETSIGINFO, thread_, nullptr, &deferred_);
  }
  ptrace(PTRACE_DETACH, thread_, nullptr, signal_);
}

void Tracee::Amend(const user_regs_struct& original) {
  original_ = original;
  SetRegisters(original_);
}

void Tracee::DeferSignal() {
  ptrace(PTRACE_GETSIGINFO, thread_, nullptr, &deferred_);
  signal_ = 0;
}

bool Tracee::Wait() {
  int status = 0;
  int found = 0;
  const bool is_in_time =
      WaitFor(10s, [&] { return (found = waitpid(thread_, &status, __WALL | WNOHANG)) != 0; });
  if (!is_in_time) error_ = ETIMEDOUT;
  is_held_ = found > 0 && WIFSTOPPED(status);
  if (is_held_ && status >> 16 == 0) signal_ = WSTOPSIG(status);
  return is_held_;
}

user_regs_struct Tracee::Registers() const {
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, thread_, nullptr, &registers);
  return registers;
}

void Tracee::SetRegisters(const user_regs_struct& registers) const {
  ptrace(PTRACE_SETREGS, thread_, nullptr, &registers);
}

std::vector<std::vector<sock_filter>> Tracee::SeccompFilters() const {
  std::vector<std::vector<sock_filter>> filters;
  for (long length = 0; (length = syscall(SYS_ptrace, kPtraceGetSeccompFilter, thread_,
                                          filters.size(), nullptr)) > 0;) {
    std::vector<sock_filter> filter(length);
    syscall(SYS_ptrace, kPtraceGetSeccompFilter, thread_, filters.size(), filter.data());
    filters.push_back(std::move(filter));
  }
  return filters;
}

bool Tracee::Continue() {
  ptrace(PTRACE_CONT, thread_, nullptr, std::exchange(signal_, 0));
  return Wait();
}

void Tracee::SetSignalMask(uint64_t mask) const {
  syscall(SYS_ptrace, kPtraceSetSignalMask, thread_, sizeof mask, &mask);
}

}  // namespace seep
