// Finds the sites that only gain what other memory loses, as when a cache's entries are replaced.
#pragma once

#include <span>
#include <vector>

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Returns for each of `growing` whether it grows by just what some of `others` steadily lose, alone
// or together with more of `growing`.
std::vector<bool> FindReplacements(const AttributedProfile& attributed,
                                   std::span<const SeriesIds> growing,
                                   std::span<const SeriesIds> others);

// Explains a growing finding if all the memory of its kind has not grown to match. It is for a
// recording that began late, which does not see older memory being freed.
Explanation ExplainByOlderMemory(const AttributedProfile& attributed, const Finding& finding,
                                 size_t onset);

}  // namespace seep
