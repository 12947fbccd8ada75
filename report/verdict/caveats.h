// Adds to a verdict the warnings about what the recording does not show.
#pragma once

#include <optional>

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Puts the verdict in doubt, with a warning, if a leak could hide in what was not recorded.
void AddDoubts(const AttributedProfile& attributed, Verdict& verdict);

// Fills in the verdict's warnings and its shares of complete stacks.
void AddCaveats(const AttributedProfile& attributed, Verdict& verdict);

// Returns a warning if the samples hold more than the allocator can, since frees went unseen.
std::optional<Warning> CheckSamplesAgainstAllocator(const AttributedProfile& attributed);

// Returns whether the recording ends long before its process did.
bool StopsEarly(const Profile& profile);

}  // namespace seep
