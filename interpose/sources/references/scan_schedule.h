// Decides when to scan for references unasked. Only the worker uses it.
//
// A scan is worth making only while some memory is growing old. It reads all of resident memory, so
// it is estimated beforehand and paid for from a budget.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interpose/base/system.h"
#include "interpose/collect/age_table.h"

namespace seep {

class ScanSchedule {
 public:
  struct Reading {
    uint64_t nanos = 0;  // since the start
    uint64_t resident = 0;
    uint64_t aging_bytes = 0;
    bool is_mostly_idle = false;
  };

  static uint64_t EstimateCost(const Reading& now) { return now.resident * kNanosPerByte; }

  bool IsDue(const Reading& now) const {
    if (now.aging_bytes < AgeTable::kLeastSuspectBytes || now.nanos < not_before_) return false;
    const bool is_stale = now.nanos > last_.nanos + last_.nanos / kStaleShare ||
                          now.aging_bytes > 2 * last_.aging_bytes;
    const uint64_t budget = now.nanos / kShareOfCpu + (now.is_mostly_idle ? kIdleCredit : 0);
    return is_stale && spent_ + EstimateCost(now) <= budget;
  }

  void Taken(const Reading& now, uint64_t cpu_nanos) {
    spent_ += cpu_nanos;
    last_ = now;
    // Without this wait, the credit would all be spent in the first seconds.
    not_before_ = now.nanos + std::min(now.nanos, cpu_nanos * kShareOfCpu);
  }

 private:
  static constexpr uint64_t kShareOfCpu = 200;  // one part in this many
  // A process that mostly waits does not feel this much, and a short run needs it to be judged.
  static constexpr uint64_t kIdleCredit = kSecond;
  static constexpr uint64_t kNanosPerByte = 2;
  static constexpr uint64_t kStaleShare = 8;  // of the process's age

  Reading last_;
  uint64_t spent_ = 0;
  uint64_t not_before_ = kSecond;
};

}  // namespace seep
