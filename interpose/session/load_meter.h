// Tells whether the process is bound by its work, which decides how much seep may cost it.
//
// CPU time alone does not tell: under a quota or on a crowded machine, a process gets little and
// wants more. Such a one leaves the CPU because it is preempted, and not because it waits.
#pragma once

#include <cstdint>

#include "interpose/base/system.h"

namespace seep {

class LoadMeter {
 public:
  struct Reading {
    uint64_t nanos = 0;
    uint64_t cpu_nanos = 0;
    ContextSwitches switches;  // of the host's threads
  };

  explicit LoadMeter(const Reading& first) : last_(first) {}

  bool IsDue(uint64_t nanos) const { return nanos >= last_.nanos + kShortestSpan; }

  void Update(const Reading& now) {
    cpus_ = static_cast<double>(now.cpu_nanos - last_.cpu_nanos) /
            static_cast<double>(now.nanos - last_.nanos);
    const int64_t preemptions = now.switches.preemptions - last_.switches.preemptions;
    const int64_t waits = now.switches.waits - last_.switches.waits;
    // One that mostly sleeps is preempted too, when it works in bursts.
    if (preemptions > waits && (waits == 0 || cpus_ >= kBurstyCpus))
      starved_until_ = now.nanos + kLongestThrottling;
    last_ = now;
    recent_cpus_ += ((IsStarved() ? 1 : cpus_) - recent_cpus_) / 8;
  }

  // These two go by the last reading.
  double cpus() const { return cpus_; }
  bool IsBusy() const { return cpus_ >= kBusyCpus || IsStarved(); }

  // A busy process may be held up for a tick or two, so this goes by a moving average.
  bool IsMostlyIdle() const { return recent_cpus_ < kBusyCpus; }

 private:
  static constexpr uint64_t kShortestSpan = 20 * kMillisecond;
  static constexpr double kBusyCpus = 0.4;
  static constexpr double kBurstyCpus = 0.1;
  // A throttled process makes no switch at all until its quota's next period, of 100 ms by default.
  static constexpr uint64_t kLongestThrottling = 200 * kMillisecond;

  bool IsStarved() const { return last_.nanos < starved_until_; }

  Reading last_;
  double cpus_ = 0;
  double recent_cpus_ = 1;
  uint64_t starved_until_ = 0;
};

}  // namespace seep
