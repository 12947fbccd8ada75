// Tells the sites that only gain what other memory loses, as when a cache's entries are replaced.
#pragma once

#include <span>
#include <vector>

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// For each of `growing`, whether it grows by just what some of `others` steadily lose, alone or
// together with more of `growing`.
std::vector<bool> FindReplacements(const AttributedProfile& attributed,
                                   std::span<const SeriesIds> growing,
                                   std::span<const SeriesIds> others);

// A recording that began late does not see what older memory is freed. So a finding that grows is
// held against all the memory of its kind, and is explained if that has not grown to match.
Explanation ExplainByOlderMemory(const AttributedProfile& attributed, const Finding& finding,
                                 size_t onset);

}  // namespace seep
