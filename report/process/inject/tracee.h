// One thread of another process, held by ptrace while the others run. Nothing here leaves it in a
// state that needs the tracer: if this process is killed, the thread goes on.
#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <vector>

#include "report/process/inject/platform/registers.h"

namespace seep {

class Tracee {
 public:
  // Stops the thread. Check error() and stopped().
  explicit Tracee(int thread);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee();

  int error() const { return error_; }  // of taking hold of it
  // Not if it has ended, or a signal came first.
  bool stopped() const { return is_held_ && signal_ == 0; }

  // As it was stopped, but set to repeat a call that has failed because of the stop.
  const Registers& original() const { return original_; }
  void Amend(const Registers& original);

  Registers GetRegisters() const { return ReadRegisters(thread_); }
  void SetRegisters(const Registers& registers) const { WriteRegisters(thread_, registers); }

  // Empty if they cannot be read, which takes CAP_SYS_ADMIN.
  std::vector<std::vector<sock_filter>> SeccompFilters() const;

  // Lets it run until the next stop, passing on any signal. Returns false if it has ended, or
  // hangs.
  bool Continue();
  int signal() const { return signal_; }  // that it has stopped for, or 0
  void DropSignal() { signal_ = 0; }
  // It gets this signal as it is let go, or has it pending if it then blocks it.
  void DeferSignal();

  void SetSignalMask(uint64_t mask) const;

 private:
  bool Wait();

  int thread_;
  int error_ = 0;
  bool is_held_ = false;
  int signal_ = 0;
  siginfo_t deferred_{};
  Registers original_{};
};

}  // namespace seep
