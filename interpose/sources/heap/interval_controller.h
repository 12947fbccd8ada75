// Chooses the sampling interval: fine while that is cheap, coarser while the program allocates
// fast.
//
// Time spent on samples is a debt that passing time pays off at the budget's rate. The interval
// grows exponentially with the debt, so it settles where the two rates meet, whatever the workload.
// The caller serialises Account(); any thread may call interval() and SetLoad().
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "interpose/base/system.h"
#include "interpose/collect/settings.h"

namespace seep {

class IntervalController {
 public:
  static constexpr uint32_t kFinest = SamplingSettings::kFinestAdaptiveInterval;
  static constexpr uint64_t kDoublings = 10;

  uint32_t interval() const { return interval_.load(std::memory_order_relaxed); }

  void Fix(uint32_t interval) {
    fixed_ = true;
    interval_ = for_cost_ = interval;
    samples_aimed_at_ = UINT64_MAX;
  }

  void Adapt() {
    fixed_ = false;
    interval_ = for_cost_ = kFinest;
    samples_aimed_at_ = kLiveSamplesAimedAt;
  }

  void ForgetDebt() {
    debt_ = 0;
    if (!fixed_) interval_ = for_cost_ = kFinest;
  }

  // Returns how many bytes a thread may allocate before it looks at the interval again. A burst may
  // have made that far coarser than the quiet time after it needs.
  static uint64_t LongestCountdown(uint32_t interval) {
    return std::max<uint64_t>(interval / 16, 16 * uint64_t{kFinest});
  }

  // Notes how many live samples the table has room for. This overrides a fixed interval too.
  void LimitSamples(uint64_t count) {
    samples_aimed_at_ = std::min(samples_aimed_at_, std::max<uint64_t>(count / 4, 4096));
  }

  // Sets the budget from the number of CPUs that the process keeps busy. A process that mostly
  // waits does not feel a few percent of a CPU, but one that is bound by its work feels every
  // cycle.
  void SetLoad(double cpus, bool is_busy) {
    const double share =
        std::max(kShareOfLoad * cpus, is_busy ? 0 : kShareWhenIdle * (1 - cpus / kBusyLoad));
    budget_.store(static_cast<uint64_t>(share * kParts), std::memory_order_relaxed);
  }

  void Account(uint64_t start, uint64_t end, uint64_t live_bytes) {
    if (!fixed_) Charge(start, end);
    const uint64_t for_space = std::min<uint64_t>(live_bytes / samples_aimed_at_, 1 << 30);
    interval_.store(static_cast<uint32_t>(std::max(for_cost_, for_space)),
                    std::memory_order_relaxed);
  }

 private:
  static constexpr double kShareOfLoad = 0.002;
  static constexpr double kShareWhenIdle = 0.04;
  static constexpr double kBusyLoad = 0.45;
  static constexpr uint64_t kParts = 1 << 16;

  static constexpr uint64_t kDebtPerDoubling = 128 * kMicrosecond;
  // A sample that seems to take longer was most likely descheduled.
  static constexpr uint64_t kMaxCharge = 20 * kMicrosecond;
  // Keeps the number of live samples logarithmic in the size of the heap.
  static constexpr uint64_t kLiveSamplesAimedAt = 1 << 16;

  void Charge(uint64_t start, uint64_t end) {
    if (end > paid_until_) {
      debt_ -= std::min(debt_, std::min(end - paid_until_, kSecond) *
                                   budget_.load(std::memory_order_relaxed) / kParts);
      paid_until_ = end;
    }
    debt_ = std::min(debt_ + std::min(end - start, kMaxCharge), kDoublings * kDebtPerDoubling);
    const uint64_t step = uint64_t{kFinest} << (debt_ / kDebtPerDoubling);
    for_cost_ = step + step * (debt_ % kDebtPerDoubling) / kDebtPerDoubling;
  }

  std::atomic<uint32_t> interval_{kFinest};
  std::atomic<uint64_t> budget_{static_cast<uint64_t>(kShareOfLoad * kParts)};  // of one CPU
  bool fixed_ = false;
  uint64_t for_cost_ = kFinest;
  uint64_t samples_aimed_at_ = kLiveSamplesAimedAt;
  uint64_t debt_ = 0;
  uint64_t paid_until_ = 0;
};

}  // namespace seep
