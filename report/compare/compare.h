// Compares two profiles at the ends of their runs. Stacks and sites match by the names of their
// functions, so lines and addresses may differ.
#pragma once

#include "report/model/difference.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// The result points into both profiles. Without `kinds` it covers all kinds, but files and threads
// only where they changed.
Difference Compare(const AttributedProfile& before, const AttributedProfile& after,
                   const std::vector<Kind>& kinds, Event event = Event::kMemory);

}  // namespace seep
