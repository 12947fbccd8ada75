// Checks findings about mappings, files and threads against what the kernel says of their ranges.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"
#include "report/verdict/assessment.h"

namespace seep {

// Adds what is resident, which files are mapped, and how fast their number grows.
void DescribeRanges(const AttributedProfile& attributed, const Assessment& assessment,
                    Finding& finding);

// Explains growth that is never touched, which costs nothing, and one mapping that is filling up,
// which has a ceiling. Call DescribeRanges first.
Explanation ExplainRanges(const AttributedProfile& attributed, const Growth& growth,
                          const Finding& finding);

// Explains `used` bytes of a mapping by its fixed `size`. A mapping that the process could never
// fill is no ceiling.
Explanation ExplainByCeiling(const Census& census, double used, double size);

// Returns the sites among `members` whose number of mappings keeps growing. Small or reserved
// mappings run out long before memory does.
std::vector<Finding> FindGrowthInNumber(const AttributedProfile& attributed,
                                        const SeriesIds& members);

}  // namespace seep
