// Turns an inspection into stacks, so that every format and `seep diff` can show it.
#pragma once

#include "report/model/profile.h"

namespace seep {

// Adds a series for each holding of the profile's inspection. Its stack is the holder's path, and
// its leaf says what it is and what holds it. The leaf has no size, so two inspections have the
// same.
void AddHolderStacks(Profile& profile);

}  // namespace seep
