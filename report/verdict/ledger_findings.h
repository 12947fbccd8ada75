// Makes findings about whole parts of the ledger, for memory that no stack accounts for.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Adds growth that no hook saw, a growing or full Java heap, and memory that the allocator retains.
// A part that keeps rising beyond what the findings explain puts the verdict in doubt. The verdict
// must already have its sites.
void EvaluateLedger(const AttributedProfile& attributed, Verdict& verdict);

}  // namespace seep
