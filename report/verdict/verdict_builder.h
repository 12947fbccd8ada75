#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

Verdict Judge(const Subject& subject);

}  // namespace seep
