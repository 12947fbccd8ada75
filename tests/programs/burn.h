// Work for programs whose CPU time is sampled.
#pragma once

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

// By the thread's own clock, so that a busy machine changes nothing.
[[gnu::always_inline]] inline void Burn(double seconds) {
  for (const double end = ThreadSeconds() + seconds; ThreadSeconds() < end;) Spin();
}
