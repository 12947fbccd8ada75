// Gives the program that it is linked to the clock of its own recording, unless REAL_CLOCK is set.
#include "interpose/format/manual_clock.h"

#include <cstdlib>

#include "tests/programs/manual_clock.h"

namespace {

constinit seep::format::ManualClock manual{1'000'000'000, nullptr};

}  // namespace

extern "C" seep::format::ManualClock* seep_manual_clock() {
  return getenv("REAL_CLOCK") == nullptr ? &manual : nullptr;
}

bool AdvanceClock(uint64_t nanos) {
  const auto advance = manual.advance.load();
  if (advance != nullptr) advance(nanos);
  return advance != nullptr;
}

// This is the native method of Clock.java.
extern "C" bool Java_Clock_advance(void*, void*, int64_t nanos) { return AdvanceClock(nanos); }
