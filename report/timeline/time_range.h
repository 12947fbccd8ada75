// Narrows a profile to a part of its run.
#pragma once

#include <string>

#include "report/model/profile.h"

namespace seep {

// Each is a moment as FindTick takes it, or empty. A `to` beyond the end is the end. Throws Error.
Profile CutToRange(Profile profile, const std::string& from, const std::string& to);

// Whether it has times, and `time` is one beyond them.
bool EndsBefore(const Profile& profile, const std::string& time);

}  // namespace seep
