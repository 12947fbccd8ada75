// Forecasts how long it takes until the process reaches its cgroup's memory limit, or the limit on
// mappings.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Call it when all findings are in. The ledger must be a measured one.
void ForecastLimits(const AttributedProfile& attributed, Verdict& verdict);

}  // namespace seep
