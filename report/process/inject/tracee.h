// One thread of another process, held by ptrace while the others run. Nothing here leaves it in a
// state that needs the tracer: if this process is killed, the thread goes on.
#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <string_view>
#include <vector>

#include "report/process/inject/platform/registers.h"

namespace seep {

class Tracee {
 public:
  // Stops the thread. The caller must check error() and stopped().
  explicit Tracee(int thread);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee();

  int error() const { return error_; }  // an errno from seizing or awaiting it
  // Returns whether the thread stopped as asked. It has not if it has ended, or if a signal came
  // first.
  bool stopped() const { return is_held_ && signal_ == 0; }

  // Returns the registers as they were at the stop, but set to repeat a call that failed because of
  // the stop.
  const Registers& original() const { return original_; }
  void Amend(const Registers& original);

  Registers GetRegisters() const { return ReadRegisters(thread_); }
  void SetRegisters(const Registers& registers);

  // Writes into read-only memory. Some kernels allow that to no one but the tracer, in this way.
  bool WriteCode(uint64_t address, std::string_view code) const;

  // Returns the address of the thread's `struct rseq`, or 0 if it has none or the kernel won't say.
  uint64_t RseqArea() const;

  // Returns the thread's filters, or none if they cannot be read, which takes CAP_SYS_ADMIN.
  std::vector<std::vector<sock_filter>> SeccompFilters() const;

  // Lets it run until the next stop, passing on any signal. Returns false if it has ended, or
  // hangs.
  bool Continue();
  int signal() const { return signal_; }  // the signal that it has stopped for, or 0
  void DropSignal() { signal_ = 0; }
  // Holds back the current signal until the thread is released. It stays pending if the thread then
  // blocks it.
  void DeferSignal();

  void SetSignalMask(uint64_t mask) const;

 private:
  bool Wait();
  bool HasSignalToCatch() const;
  void ReenterCall();

  int thread_;
  int error_ = 0;
  bool is_held_ = false;
  bool must_reenter_call_ = false;
  int signal_ = 0;
  siginfo_t deferred_{};
  Registers original_{};
};

}  // namespace seep
