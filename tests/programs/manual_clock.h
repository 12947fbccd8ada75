#pragma once

#include <cstdint>

// Lets this much time pass in the recording, and returns once seep has done what fell due. Returns
// false, at once, if seep is absent or goes by real time.
bool AdvanceClock(uint64_t nanos);
