// Tells whether a size has risen for good since the first quarter of a run. It stands in for the
// verdict where only the guest is there, so it errs towards growth.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "interpose/base/system.h"

namespace seep {

class FloorHistory {
 public:
  // An idle host has had this size ever since its last tick.
  void Add(uint64_t age_nanos, uint64_t bytes) {
    for (; age_nanos >= period_ * floors_.size(); period_ *= 2) {
      std::fill(floors_.begin() + count_, floors_.end(), bytes);
      count_ = floors_.size() / 2;
      for (size_t at = 0; at < count_; ++at)
        floors_[at] = std::min(floors_[2 * at], floors_[2 * at + 1]);
    }
    while (count_ <= age_nanos / period_) floors_[count_++] = bytes;
    floors_[count_ - 1] = std::min(floors_[count_ - 1], bytes);
  }

  // What the program frees as it shuts down does not undo a rise.
  uint64_t Rise() const {
    uint64_t rise = 0;
    uint64_t lowest = UINT64_MAX;
    for (size_t at = (count_ + 3) / 4; at < count_; ++at) {
      lowest = std::min(lowest, floors_[at]);
      rise = std::max(rise, floors_[at] - lowest);
    }
    return rise;
  }

 private:
  std::array<uint64_t, 16> floors_{};  // the least size in each period
  size_t count_ = 0;
  uint64_t period_ = kSecond / 16;
};

}  // namespace seep
