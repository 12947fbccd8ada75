// Chooses the sampling interval: fine while that is cheap, coarser while the program allocates
// fast.
//
// Time spent on samples is a debt that passing time pays off at the budget's rate. The interval
// grows exponentially with the debt, so it settles where the two rates meet, whatever the workload.
// The caller serialises Account(); any thread may read interval().
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "interpose/base/system.h"

namespace seep {

class Pacer {
 public:
  static constexpr uint32_t kFinest = 16 << 10;
  static constexpr uint64_t kDoublings = 10;

  uint32_t interval() const { return interval_.load(std::memory_order_relaxed); }

  void Fix(uint32_t interval) {
    fixed_ = true;
    interval_ = interval;
  }

  void Account(uint64_t start, uint64_t end, uint64_t live_bytes) {
    if (fixed_) return;
    if (end > paid_until_) {
      debt_ -= std::min(debt_, (end - paid_until_) / NanosPerNanoSpent());
      paid_until_ = end;
    }
    debt_ = std::min(debt_ + std::min(end - start, kMaxCharge), kDoublings * kDebtPerDoubling);
    const uint64_t step = uint64_t{kFinest} << (debt_ / kDebtPerDoubling);
    const uint64_t for_cost = step + step * (debt_ % kDebtPerDoubling) / kDebtPerDoubling;
    const uint64_t for_space = std::min<uint64_t>(live_bytes / kLiveSamplesAimedAt, 1 << 30);
    interval_.store(static_cast<uint32_t>(std::max(for_cost, for_space)),
                    std::memory_order_relaxed);
  }

 private:
  // The budget is 2.5% of one CPU at the finest interval and 0.4% at 2 MiB. A program that needs a
  // coarse interval is bound by its allocations, and feels every cycle that they take.
  uint64_t NanosPerNanoSpent() const { return 40 + 32 * debt_ / kDebtPerDoubling; }

  static constexpr uint64_t kDebtPerDoubling = 256 * kMicrosecond;
  // Anything longer is mostly a thread that was descheduled.
  static constexpr uint64_t kMaxCharge = 20 * kMicrosecond;
  // Keeps the number of live samples logarithmic in the size of the heap.
  static constexpr uint64_t kLiveSamplesAimedAt = 1 << 16;

  std::atomic<uint32_t> interval_{kFinest};
  bool fixed_ = false;
  uint64_t debt_ = 0;
  uint64_t paid_until_ = 0;
};

}  // namespace seep
