// The clock of a recording, which gives the times of ticks and the ages of blocks, and meters the
// cost of seep's own work. It is real time unless a test drives it: see format/manual_clock.h.
// Any thread may read it, also in a signal handler.
#pragma once

#include <cstdint>

#include "interpose/format/manual_clock.h"

namespace seep::clock {

// Looks for a manual clock. It takes the loader's lock.
void Choose();

// Returns null if time is real.
format::ManualClock* Manual();

uint64_t Now();
uint64_t ThreadCpu();
uint64_t ProcessCpu();

}  // namespace seep::clock
