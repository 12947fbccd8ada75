// Samples that found the tables locked. The kernel's tick comes to all CPUs at once, so that is
// common. Any thread may add one, also in a signal handler. The holder of the lock takes them.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <span>

#include "unwinder/frame_buffer.h"

namespace seep {

struct CpuSample {
  std::span<const format::Frame> frames;
  uint32_t thread = 0;
  uint64_t periods = 0;
  uint64_t nanos = 0;
};

class PendingSamples {
 public:
  // The frames stay uninitialised, so that a recording without CPU samples touches none of their
  // pages.
  PendingSamples() {}

  // Fails if there is no room.
  [[nodiscard]] bool Add(const CpuSample& sample) {
    for (int index = 0; index < kSlots; ++index) {
      const uint64_t bit = uint64_t{1} << index;
      if ((claimed_ & bit) != 0 || (claimed_.fetch_or(bit) & bit) != 0) continue;
      std::ranges::copy(sample.frames, frames_[index].begin());
      samples_[index] = sample;
      samples_[index].frames = std::span(frames_[index]).first(sample.frames.size());
      ready_ |= bit;
      return true;
    }
    return false;
  }

  template <typename Take>
  void TakeAll(Take take) {
    if (ready_ == 0) return;
    const uint64_t ready = ready_.exchange(0);
    for (uint64_t left = ready; left != 0; left &= left - 1) take(samples_[std::countr_zero(left)]);
    claimed_ &= ~ready;
  }

  void Clear() { claimed_ = ready_ = 0; }

 private:
  static constexpr int kSlots = 64;

  std::atomic<uint64_t> claimed_{0};
  std::atomic<uint64_t> ready_{0};
  std::array<CpuSample, kSlots> samples_;
  union {
    std::array<std::array<format::Frame, FrameBuffer::kMaxDepth + 1>, kSlots> frames_;
  };
};

}  // namespace seep
