// Says what grows when the cgroup's charge does, but the process's resident memory does not.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// It needs a measured ledger, and the findings. It adds a warning, and leaves the conclusion alone,
// since the memory may be another process's.
void ExplainCgroupGrowth(const AttributedProfile& attributed, Verdict& verdict);

}  // namespace seep
