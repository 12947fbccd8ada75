// What points to the blocks of a site, by a profile's last scan. It must have one.
#pragma once

#include <vector>

#include "report/model/verdict.h"

namespace seep {

// Both keep the heaviest first.
void AddReferences(std::vector<Reference>& to, const std::vector<Reference>& more);
std::vector<Reference> ReferencesTo(const Profile& profile, const std::vector<uint32_t>& series);

}  // namespace seep
