// Picks moments of a recording, and cuts one out.
#pragma once

#include <string>

#include "report/timeline/attributed_profile.h"

namespace seep {

// The very last moment, unless shutting down has released much. There must be a tick.
size_t EndOfRun(const AttributedProfile& attributed);

// Returns the tick at which the members together hold the most.
size_t PeakTick(const AttributedProfile& attributed, const SeriesIds& members);

// `when` is a mark's name, "start", "peak", "end" or the time since the start; empty means the end
// of the run. Throws Error if the recording has no such moment.
size_t FindTick(const AttributedProfile& attributed, const std::string& when);

// Between two ticks, nothing but the heap is known, so a peak gets the rest from the tick before.
Tick AsRegularTick(const Profile& profile, size_t tick);

}  // namespace seep
