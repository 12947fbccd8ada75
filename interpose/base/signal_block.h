// Blocks the calling thread's signals until the end of the scope, also those that libc keeps for
// itself. Faults are left out, since the kernel would kill the process for a blocked one.
#pragma once

#include <csignal>
#include <cstdint>

#include "interpose/platform/syscall.h"

namespace seep {

constexpr uint64_t SignalBit(int signal) { return uint64_t{1} << (signal - 1); }

class SignalBlock {
 public:
  SignalBlock() { Syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kBlocked, &previous_, sizeof previous_); }
  SignalBlock(const SignalBlock&) = delete;
  SignalBlock& operator=(const SignalBlock&) = delete;
  ~SignalBlock() {
    Syscall(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, nullptr, sizeof previous_);
  }

 private:
  static constexpr uint64_t kBlocked =
      ~(SignalBit(SIGSEGV) | SignalBit(SIGBUS) | SignalBit(SIGILL) | SignalBit(SIGFPE) |
        SignalBit(SIGTRAP) | SignalBit(SIGSYS));

  uint64_t previous_ = 0;
};

}  // namespace seep
