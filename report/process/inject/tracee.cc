#include "report/process/inject/tracee.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "interpose/platform/newer_linux.h"
#include "report/os/wait.h"
#include "report/process/inject/system_calls.h"
#include "report/process/target/target.h"

namespace seep {
namespace {

using namespace std::chrono_literals;

}  // namespace

Tracee::Tracee(int thread) : thread_(thread) {
  if (syscall(SYS_ptrace, kPtraceSeize, thread, nullptr, PTRACE_O_TRACESYSGOOD) != 0) {
    error_ = errno;
    return;
  }
  const std::optional<BlockedCall> seen = ReadBlockedCall(thread);
  syscall(SYS_ptrace, kPtraceInterrupt, thread, nullptr, nullptr);
  if (!Wait()) return;
  original_ = ReadRegisters(thread, seen);
  const SystemCall call = SystemCallOf(original_);
  if (call.result == -EINTR && FailsAfterStop(call.number)) {
    Amend(AsWaiting(original_));
  }
}

Tracee::~Tracee() {
  if (!is_held_) return;
  if (signal_ == 0 && deferred_.si_signo != 0) {
    signal_ = deferred_.si_signo;
    ptrace(PTRACE_SETSIGINFO, thread_, nullptr, &deferred_);
  }
  // A call that a thread is let go in fails at once, so this is only for one that a signal would
  // end.
  if (must_reenter_call_ && HasSignalToCatch()) ReenterCall();
  ptrace(PTRACE_DETACH, thread_, nullptr, signal_);
}

bool Tracee::HasSignalToCatch() const {
  const Target::Status status = Target(thread_).ReadStatus();
  const uint64_t due = status.pending_signals | (signal_ != 0 ? uint64_t{1} << (signal_ - 1) : 0);
  return (due & status.caught_signals & ~status.blocked_signals) != 0;
}

// A signal that comes first is blocked and passed on, which makes the kernel queue it again.
void Tracee::ReenterCall() {
  constexpr int kAtSystemCall = SIGTRAP | 0x80;
  uint64_t own_mask = 0;
  syscall(SYS_ptrace, kPtraceGetSignalMask, thread_, sizeof own_mask, &own_mask);
  uint64_t mask = own_mask;
  // Nothing may hold up a signal that ends or stops the process, or that a fault has raised.
  while (signal_ != kAtSystemCall && signal_ != SIGSTOP && signal_ != SIGSEGV) {
    if (signal_ != 0) SetSignalMask(mask |= uint64_t{1} << (signal_ - 1));
    ptrace(PTRACE_SYSCALL, thread_, nullptr, std::exchange(signal_, 0));
    if (!Wait() || signal_ == 0) break;
  }
  if (signal_ == kAtSystemCall) signal_ = 0;
  if (mask != own_mask) SetSignalMask(own_mask);
}

void Tracee::SetRegisters(const Registers& registers) {
  WriteRegisters(thread_, registers);
  must_reenter_call_ = MustReenterCall(registers);
}

void Tracee::Amend(const Registers& original) {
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

bool Tracee::WriteCode(uint64_t address, std::string_view code) const {
  for (size_t at = 0; at < code.size(); at += sizeof(long)) {
    const size_t start = std::min(at, code.size() - sizeof(long));
    long word = 0;
    std::memcpy(&word, &code[start], sizeof word);
    if (ptrace(PTRACE_POKETEXT, thread_, address + start, word) != 0) return false;
  }
  return true;
}

uint64_t Tracee::RseqArea() const {
  std::array<uint64_t, 3> configuration{};  // the address comes first
  syscall(SYS_ptrace, kPtraceGetRseq, thread_, sizeof configuration, configuration.data());
  return configuration[0];
}

bool Tracee::Continue() {
  ptrace(PTRACE_CONT, thread_, nullptr, std::exchange(signal_, 0));
  return Wait();
}

void Tracee::SetSignalMask(uint64_t mask) const {
  syscall(SYS_ptrace, kPtraceSetSignalMask, thread_, sizeof mask, &mask);
}

}  // namespace seep
