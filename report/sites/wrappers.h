// Tells the functions that only allocate for their callers, and so make a poor name for a site.
#pragma once

#include <set>

#include "report/timeline/attributed_profile.h"

namespace seep {

// The ids of the functions that `chosen` pass through and that are wrappers. One is if its name
// says so, or if some of `others` use the same line for memory with another fate, and a few frames
// further out the two have parted. It is not if many of its callers are among the chosen.
std::set<uint32_t> FindWrappers(const AttributedProfile& attributed, const SeriesIds& chosen,
                                const SeriesIds& others);

}  // namespace seep
