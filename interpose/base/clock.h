// The clock of a recording, which gives the times of ticks and the ages of blocks, and meters the
// cost of seep's own work. It is real time unless a test drives it: see format/manual_clock.h.
// Any thread may read it, also in a signal handler.
#pragma once

#include <cstdint>

#include "interpose/base/system.h"
#include "interpose/format/manual_clock.h"

namespace seep::clock {

// Looks for a manual clock. It takes the loader's lock.
void Choose();

// Returns null if time is real.
format::ManualClock* Manual();

uint64_t Now();

// Returns the calling thread's CPU time, without that of any UnmeteredScope.
uint64_t MeteredCpu();

// Measures what a piece of the worker's work has cost.
class CostMeter {
 public:
  // With a manual clock it returns the estimate, so that no decision depends on the machine.
  uint64_t Nanos(uint64_t estimate) const {
    return Manual() != nullptr ? estimate : MeteredCpu() - start_;
  }

 private:
  uint64_t start_ = MeteredCpu();
};

// The worker holds one while it has given the thread back to the host.
class UnmeteredScope {
 public:
  UnmeteredScope() = default;
  UnmeteredScope(const UnmeteredScope&) = delete;
  UnmeteredScope& operator=(const UnmeteredScope&) = delete;
  ~UnmeteredScope();

 private:
  uint64_t start_ = ThreadCpuNanos();
};

}  // namespace seep::clock
