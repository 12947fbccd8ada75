// A clock that a test drives by hand, in place of real time.
// A program or library that exports the function below takes over the time of every recording in
// its process. Time then passes only inside `advance`, which returns once seep has done all the
// work that fell due. That work is charged at fixed prices. So a program gives the same recording
// on a busy machine as on an idle one, and in far less time than it spans.
#pragma once

#include <atomic>
#include <cstdint>

namespace seep::format {

struct ManualClock {
  std::atomic<uint64_t> nanos;
  // seep sets this as a recording begins. One thread at a time may call it.
  std::atomic<void (*)(uint64_t nanos)> advance;
};

// It is called inside malloc, before any constructor. It returns null to leave time real.
using GetManualClock = ManualClock* (*)();
inline constexpr const char* kManualClockSymbol = "seep_manual_clock";

}  // namespace seep::format
