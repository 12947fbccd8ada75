#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

Verdict BuildVerdict(const AttributedProfile& attributed);

}  // namespace seep
