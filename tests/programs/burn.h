// Work for programs whose CPU time is sampled.
#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

inline double ThreadSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

[[gnu::always_inline]] inline void Spin() {
  uint64_t state = 1;
  for (int round = 0; round < 200000; ++round) {
    state = state * 6364136223846793005 + 1;
    asm volatile("" : "+r"(state));
  }
}

// Spins for this long by the thread's own clock, so that a busy machine changes nothing.
//
// It reads that clock only a few times. Each reading lets the kernel switch threads between two of
// its ticks, and CPU timers fire only at a tick, so frequent readings would delay the samples.
[[gnu::always_inline]] inline void Burn(double seconds) {
  const double start = ThreadSeconds();
  for (int64_t done = 0, next = 1; next > 0;) {
    for (done += next; next > 0; --next) Spin();
    const double spent = ThreadSeconds() - start;
    const double left = (seconds - spent) / spent * static_cast<double>(done);
    if (spent < seconds) next = std::clamp<int64_t>(static_cast<int64_t>(left * 0.8), 1, 16 * done);
  }
}
