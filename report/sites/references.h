// Tells what pointed to the blocks of a site at the profile's last scan.
#pragma once

#include <vector>

#include "report/model/verdict.h"

namespace seep {

// Merges `more` into `to`, and keeps the heaviest first.
void AddReferences(std::vector<Reference>& to, const std::vector<Reference>& more);
// Returns the referrers of the series, heaviest first. The profile must have a scan.
std::vector<Reference> ReferencesTo(const Profile& profile, const std::vector<uint32_t>& series);

}  // namespace seep
