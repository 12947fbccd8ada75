// The Java heap as a part of the ledger: it grows towards -Xmx, or has run out.
#pragma once

#include "report/analyze/subject.h"
#include "report/model/verdict.h"

namespace seep {

// Adds a finding if there is something to say. The verdict's ledger must be measured.
void JudgeJavaHeap(const Subject& subject, Verdict& verdict);

}  // namespace seep
