// Samples that found the books locked. The kernel's tick comes to all CPUs at once, so that is
// common. Any thread may add, also in a signal handler; the holder of the books takes.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <span>

#include "unwinder/capture/frame_buffer.h"

namespace seep {

struct CpuSample {
  std::span<const format::Frame> frames;
  uint32_t thread = 0;
  uint64_t periods = 0;
  uint64_t nanos = 0;
};

class WaitingSamples {
 public:
  // Fails if there is no room.
  [[nodiscard]] bool Add(const CpuSample& sample) {
    for (int index = 0; index < kSlots; ++index) {
      const uint64_t bit = uint64_t{1} << index;
      if ((claimed_ & bit) != 0 || (claimed_.fetch_or(bit) & bit) != 0) continue;
      Slot& slot = slots_[index];
      std::ranges::copy(sample.frames, slot.frames.begin());
      slot.sample = sample;
      slot.sample.frames = std::span(slot.frames).first(sample.frames.size());
      ready_ |= bit;
      return true;
    }
    return false;
  }

  template <typename Take>
  void TakeAll(Take take) {
    if (ready_ == 0) return;
    const uint64_t ready = ready_.exchange(0);
    for (uint64_t left = ready; left != 0; left &= left - 1)
      take(slots_[std::countr_zero(left)].sample);
    claimed_ &= ~ready;
  }

  void Forget() { claimed_ = ready_ = 0; }

 private:
  static constexpr int kSlots = 64;

  struct Slot {
    CpuSample sample;
    std::array<format::Frame, FrameBuffer::kMaxDepth + 1> frames;
  };

  std::atomic<uint64_t> claimed_{0};
  std::atomic<uint64_t> ready_{0};
  std::array<Slot, kSlots> slots_{};
};

}  // namespace seep
