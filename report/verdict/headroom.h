// How long until the process runs into its cgroup's memory limit, or the limit on mappings.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Call once all findings are in. The ledger must be a measured one.
void ForecastLimits(const AttributedProfile& attributed, Verdict& verdict);

}  // namespace seep
