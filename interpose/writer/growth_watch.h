// Decides which growth must not wait for the next tick, which may be hours away: the burst before
// an OOM kill has to reach the disk. For one thread at a time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interpose/base/system.h"

namespace seep {

class GrowthWatch {
 public:
  // Notes the size that a tick has recorded.
  void Recorded(uint64_t bytes) { highest_ = std::max(highest_, bytes); }

  // Notes a size that was seen between ticks. After a deep fall, a burst counts although it stays
  // under the old peak. That happens only now and then, or a large saw-tooth would tick without
  // end.
  void Seen(uint64_t bytes, uint64_t age_nanos) {
    if (bytes + kDeepFall > highest_ || age_nanos < next_fall_) return;
    highest_ = bytes;
    next_fall_ = age_nanos + std::max(10 * kSecond, age_nanos / 4096);
  }

  uint64_t limit() const {
    return highest_ + std::max(std::clamp(highest_ / 16, kSmallestStep, kUsualStep),
                               std::min(highest_ / 64, kLargestStep));
  }

 private:
  // A host that falls idle gives the worker no more time, so up to a step may stay unwritten.
  static constexpr uint64_t kSmallestStep = 1 << 20;
  static constexpr uint64_t kUsualStep = 16 << 20;
  static constexpr uint64_t kLargestStep = 64 << 20;
  static constexpr uint64_t kDeepFall = 128 << 20;

  uint64_t highest_ = 0;
  uint64_t next_fall_ = 0;
};

}  // namespace seep
