// Work for programs whose CPU time is sampled.
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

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

// On a busy machine, a thread whose turns are shorter than the kernel's tick can fall into step
// with it, and never run when CPU timers are checked. Linux 6.12 and later let it ask for longer
// turns.
inline void AskForLongTurns() {
  [[maybe_unused]] struct {
    uint32_t size = 48, policy = 0;
    uint64_t flags = 0;
    uint32_t nice = 0, priority = 0;
    uint64_t runtime_nanos = 20'000'000, deadline = 0, period = 0;
  } attributes;
#ifdef SYS_sched_setattr
  syscall(SYS_sched_setattr, 0, &attributes, 0);
#endif
}

// Spins for this long by the thread's own clock, so that a busy machine changes nothing.
//
// It reads that clock only a few times. Each reading lets the kernel switch threads between two of
// its ticks, and CPU timers fire only at a tick, so frequent readings would delay the samples.
[[gnu::always_inline]] inline void SpinFor(double seconds) {
  const double start = ThreadSeconds();
  for (int64_t done = 0, next = 1; next > 0;) {
    for (done += next; next > 0; --next) Spin();
    const double spent = ThreadSeconds() - start;
    const double left = (seconds - spent) / spent * static_cast<double>(done);
    if (spent < seconds) next = std::clamp<int64_t>(static_cast<int64_t>(left * 0.8), 1, 16 * done);
  }
}

// A tick that comes late charges all the time since the last one to whatever runs then. So where
// that is allowed, the end runs in real time, when no tick can miss the thread.
[[gnu::always_inline]] inline void Burn(double seconds) {
  constexpr double kSeveralTicks = 0.012;
  AskForLongTurns();
  if (seconds < 8 * kSeveralTicks) return SpinFor(seconds);
  SpinFor(seconds - kSeveralTicks);
  const sched_param real_time{1};
  const sched_param usual{0};
  sched_setscheduler(0, SCHED_FIFO, &real_time);
  SpinFor(kSeveralTicks);
  sched_setscheduler(0, SCHED_OTHER, &usual);
}
