// Decides which allocations are sampled. Each thread has its own, so nothing here is shared.
//
// An allocation is sampled when its size is at least `countdown`; otherwise the hook subtracts the
// size. The gaps between marks have no memory, so the interval may change from one draw to the next
// without bias, as long as a sample is weighed by the interval that its countdown was drawn with.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interpose/base/hash.h"
#include "interpose/collect/sampling_math.h"

namespace seep {

struct Sampler {
  uint64_t countdown = 0;  // starts at 0, so that a thread's first allocation takes the slow path
  uint32_t interval : 31 = 0;
  uint32_t is_cut_short : 1 = 0;  // the countdown ends before the next mark
  uint32_t expiries = 0;  // lets a hook see that a hook nested in it has dealt with the allocation
  uint64_t random_state = 0;

  bool seeded() const { return random_state != 0; }
  void Seed(uint64_t seed) { random_state = Mix(0, seed) | 1; }

  // The hook comes back after `longest` bytes even if there is no mark among them, so that the
  // thread can take up a new interval.
  void Draw(uint32_t new_interval, uint64_t longest = UINT64_MAX) {
    interval = new_interval;
    const uint64_t gap = DrawGap();
    is_cut_short = gap > longest ? 1 : 0;
    countdown = std::min(gap, longest);
  }

  // Returns whether a block whose size has reached the countdown holds a mark. Call it once.
  bool HasMark(uint64_t size) {
    return is_cut_short == 0 || DrawGap() <= size - std::min(size, countdown);
  }

  uint64_t DrawGap() {
    return interval == 0 ? 0 : static_cast<uint64_t>(-NaturalLog(Uniform()) * interval) + 1;
  }

  // For while nothing is recorded. The thread notices a new recording after this many bytes.
  void Pause() { *this = {.countdown = 16 << 10, .expiries = expiries}; }

  // In (0, 1].
  double Uniform() {
    random_state += 0x3c6ef372fe94f82a;  // even, so the state stays odd
    const uint64_t random = Mix(0, Mix(0, random_state));
    return static_cast<double>((random >> 11) + 1) * 0x1p-53;
  }
};

inline constinit thread_local Sampler thread_sampler;

}  // namespace seep
