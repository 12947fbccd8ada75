#pragma once

#include "report/model/history.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Where the stacks have more than `most_points` changes in all, it keeps fewer moments. What it has
// for those is exact.
History BuildHistory(const AttributedProfile& attributed, const Verdict& verdict,
                     const std::vector<Kind>& kinds, size_t most_points);

}  // namespace seep
