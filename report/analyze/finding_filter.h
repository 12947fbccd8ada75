// Applies the user's filters and suppressions to a verdict. This can remove a finding, but never
// add one.
#pragma once

#include "report/model/suppression.h"
#include "report/sites/stack_filter.h"

namespace seep {

// Call FilterStacks first.
void FilterFindings(const AttributedProfile& attributed, const Filters& filters,
                    const std::vector<Suppression>& suppressions, Verdict& verdict);

}  // namespace seep
