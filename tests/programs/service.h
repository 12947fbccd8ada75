// What the programs under test share: pacing, decoys, and a choice of mode.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string_view>
#include <thread>

#include "tests/programs/manual_clock.h"

// Keeps a function in stacks under its own name.
#if defined(__clang__)
#define OWN_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

inline constexpr size_t kKiB = 1024;
inline constexpr size_t kMiB = 1024 * kKiB;
inline constexpr int kSteps = 500;

// Makes a block resident, and keeps the compiler from removing its allocation.
[[gnu::always_inline]] inline void* Use(void* block, size_t size) {
  if (block == nullptr) abort();
  memset(block, 1, size);
  asm volatile("" : : "r"(block) : "memory");
  return block;
}

#define REQUIRE(condition)                                            \
  do {                                                                \
    if (!(condition)) {                                               \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      _Exit(1);                                                       \
    }                                                                 \
  } while (false)

OWN_FRAME inline void DecoyTable() { Use(malloc(48 * kMiB), 48 * kMiB); }

OWN_FRAME inline void DecoyChurn() {
  for (size_t i = 1; i <= 50; ++i) free(Use(malloc(100 * i), 64));
}

// Full after a fifth of the run.
OWN_FRAME inline void DecoyCache(int step) {
  static void* slots[kSteps / 5];
  void*& slot = slots[step % (kSteps / 5)];
  free(slot);
  slot = Use(malloc(100 * kKiB), 100 * kKiB);
}

// Lets time pass: by the recording's manual clock if it has one, and otherwise in reality.
inline void Pause(std::chrono::nanoseconds length) {
  if (!AdvanceClock(length.count())) std::this_thread::sleep_for(length);
}

// The same for a program without an end, which must not run ahead of the test that watches it.
inline void PauseInRealTime(std::chrono::nanoseconds length) {
  AdvanceClock(length.count());
  std::this_thread::sleep_for(length);
}

// Says "waiting", and returns true once the test has created the file "go". Returns false if
// `is_ending` comes true first.
inline bool AwaitTest(const std::atomic<bool>& is_ending = false) {
  puts("waiting");
  fflush(stdout);
  while (!is_ending && unlink("go") != 0) usleep(2000);
  return !is_ending;
}

inline constexpr std::chrono::milliseconds kStepLength{4};

// Two seconds of even steps among the decoys.
template <typename Step>
void Serve(Step step) {
  DecoyTable();
  for (int i = 0; i < kSteps; ++i) {
    DecoyChurn();
    DecoyCache(i);
    step(i);
    Pause(kStepLength);
  }
}

struct Mode {
  std::string_view name;
  void (*run)(char** arguments);
};

inline int RunMode(char** argv, std::initializer_list<Mode> modes) {
  for (const Mode& mode : modes) {
    if (argv[1] == nullptr || mode.name != argv[1]) continue;
    AdvanceClock(0);  // lets seep finish starting
    mode.run(argv + 2);
    return 0;
  }
  fputs("unknown mode\n", stderr);
  return 2;
}
