// Builds the history that the page and `seep top` draw.
#pragma once

#include "report/model/history.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// If the stacks have more than `most_points` changes in all, the history has fewer times. Its
// values at those times are exact.
History BuildHistory(const AttributedProfile& attributed, const Verdict& verdict,
                     const std::vector<Kind>& kinds, size_t most_points);

// Drops the times after the end of the run, at which destructors have freed what had leaked.
void LeaveOutShutdown(History& history);

}  // namespace seep
