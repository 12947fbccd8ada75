// Finds the ticks that users and reports refer to, such as the end of the run, the peak and the
// marks.
#pragma once

#include <string>

#include "report/timeline/attributed_profile.h"

namespace seep {

// Returns the last moment of the timeline, or an earlier one if shutting down has released much
// memory. The profile must have a tick.
size_t EndOfRun(const AttributedProfile& attributed);

// Returns the tick at which the members together hold the most.
size_t PeakTick(const AttributedProfile& attributed, const SeriesIds& members);

// Returns the tick for `when`, which is a mark's name, "start", "peak", "end" or the time since the
// start. An empty one is the end of the run. Throws Error if the recording has no such tick.
size_t FindTick(const AttributedProfile& attributed, const std::string& when);

// Returns the tick with all its figures. A peak has only its time, so it takes the rest from the
// regular tick before it.
Tick AsRegularTick(const Profile& profile, size_t tick);

}  // namespace seep
