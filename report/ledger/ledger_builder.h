// Builds the ledger, by setting the heap, the mappings and the JVM's regions against the resident
// memory of the process.
#pragma once

#include "report/model/ledger.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// The ledger's history has one breakdown for each census up to the end of the run, and one more if
// memory grew after the last.
Ledger BuildLedger(const AttributedProfile& attributed);

// Returns the census that the ledger ends on. The ledger must be a measured one.
const Census& LastCensus(const AttributedProfile& attributed, const Ledger& ledger);

// Returns the curve of one part. The ledger must be a measured one.
Curve CurveOf(const AttributedProfile& attributed, const Ledger& ledger, Breakdown::Part part);

}  // namespace seep
