// Splits a site's live bytes by when they were allocated, from the ages in the recording.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// The result has no layers if the recording has no ages for most of the finding's time.
Strata BuildStrata(const AttributedProfile& attributed, const Finding& finding);

}  // namespace seep
