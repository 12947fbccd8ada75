// Cuts a snapshot out of a profile.
#pragma once

#include "report/model/profile.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Returns a profile with only what is live at that tick, and the census that describes it.
Profile CutSnapshot(const AttributedProfile& attributed, size_t tick, const std::string& reason);

}  // namespace seep
