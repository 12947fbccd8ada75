// Finds wrappers, which are functions that only allocate for their callers, and so make a poor name
// for a site.
#pragma once

#include <set>

#include "report/timeline/attributed_profile.h"

namespace seep {

// Returns the ids of the wrappers that the `chosen` series pass through. A function is a wrapper if
// its name says so, or if some of `others` use the same line for memory that behaves differently,
// and the two have different callers a few frames further out. It is not a wrapper if many of its
// callers are among the chosen.
std::set<uint32_t> FindWrappers(const AttributedProfile& attributed, const SeriesIds& chosen,
                                const SeriesIds& others);

}  // namespace seep
