// Keeps the signal handler from taking over a thread.
//
// The handler's own time counts on the timer that raises the signal. After a walk that takes longer
// than a period, the next signal is already pending, and finds the thread at the same instruction,
// with the same slow stack. So a walk must be paid for by several times as much CPU time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interpose/base/system.h"

namespace seep {

// Each thread has one, so it must be small.
class WalkBudget {
 public:
  static constexpr uint64_t kTimeForEachWalk = 4;

  // Takes the CPU time since the last signal. Returns whether the thread may walk its stack.
  bool Earn(uint64_t nanos) {
    debt_ -= std::min<uint64_t>(debt_, (nanos + kUnit - 1) / kUnit);
    return debt_ <= kCredit / kUnit;
  }

  void Spend(uint64_t nanos) {
    debt_ = std::min<uint64_t>(debt_ + kTimeForEachWalk * nanos / kUnit, UINT16_MAX);
  }

 private:
  static constexpr uint64_t kUnit = 100 * kMicrosecond;
  // A first walk that meets cold pages and caches must not cost any samples.
  static constexpr uint64_t kCredit = 200 * kMillisecond;

  uint16_t debt_ = 0;
};

}  // namespace seep
