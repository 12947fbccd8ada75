// Narrows a profile to the part of its run that --from and --to choose.
#pragma once

#include <string>

#include "report/model/profile.h"

namespace seep {

// `from` and `to` are times as FindTick takes them, or empty. Throws Error.
Profile CutToRange(Profile profile, const std::string& from, const std::string& to);

// Returns whether the profile has times, and ends before `time`.
bool EndsBefore(const Profile& profile, const std::string& time);

}  // namespace seep
