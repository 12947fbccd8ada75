// Picks moments of a recording, and cuts one out.
#pragma once

#include <string>

#include "report/analyze/subject.h"

namespace seep {

// Throws Error if it has no tick.
void RequireMoment(const Profile& profile);
void RequireMemory(const Profile& profile);

// `when` is a mark's name, "start", "peak", "end" or the time since the start; empty means the end
// of the run. Throws Error if the recording has no such moment.
size_t FindTick(const Subject& subject, const std::string& when);

// Between two ticks, nothing but the heap is known, so a peak gets the rest from the tick before.
Tick AsRegularTick(const Profile& profile, size_t tick);

// Only what is live at that tick, with the census that describes it.
Profile CutSnapshot(const Subject& subject, size_t tick, const std::string& reason);

}  // namespace seep
