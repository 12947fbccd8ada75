// Sets two profiles against each other at the end of their runs. Stacks and sites match by the
// names of their functions, so lines and addresses may differ.
#pragma once

#include "report/model/difference.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// The result points into both subjects. Without `kinds` it has all, but files and threads only
// where they changed.
Difference Compare(const AttributedProfile& before, const AttributedProfile& after,
                   const std::vector<Kind>& kinds);

}  // namespace seep
