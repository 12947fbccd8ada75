// Makes the verdict on a profile. docs/verdict.md explains the method.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// The verdict points into `attributed`.
Verdict BuildVerdict(const AttributedProfile& attributed);

}  // namespace seep
