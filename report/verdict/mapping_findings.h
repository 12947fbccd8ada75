// Holds findings about mappings, files and threads against what the kernel says of their ranges.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"
#include "report/verdict/assessment.h"

namespace seep {

// Adds what is resident, which files are mapped, and how fast their number grows.
void DescribeRanges(const AttributedProfile& attributed, const Assessment& assessment,
                    Finding& finding);

// After DescribeRanges. Growth that is never touched costs nothing, and one mapping that is being
// touched has a ceiling.
Explanation ExplainRanges(const AttributedProfile& attributed, const Growth& growth,
                          const Finding& finding);

// For `used` bytes of a mapping of `size`. One that the process could never fill is no ceiling.
Explanation ExplainByCeiling(const Census& census, double used, double size);

// Mappings run out long before memory does, if they are small or only reserved. Returns the sites
// among `members` whose number of them keeps growing.
std::vector<Finding> FindGrowthInNumber(const AttributedProfile& attributed,
                                        const SeriesIds& members);

}  // namespace seep
