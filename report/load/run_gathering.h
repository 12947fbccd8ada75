// Adds to the recordings that the user has named those of their processes' descendants, so that a
// report on a service covers all of it.
#pragma once

#include <vector>

#include "report/model/profile.h"

namespace seep {

enum class Scope { kProcess, kTree };

// A launcher's recording gives way to that of the program it started. Those that are added are
// outlines. Warnings name the recordings of each run that are still left out.
void GatherRuns(std::vector<Profile>& profiles, Scope scope);

}  // namespace seep
