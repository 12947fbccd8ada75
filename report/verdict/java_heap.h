// Evaluates the Java heap as a part of the ledger, which may grow towards -Xmx or have run out.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Adds a finding if there is something to say. The verdict's ledger must be measured.
void EvaluateJavaHeap(const AttributedProfile& attributed, Verdict& verdict);

}  // namespace seep
