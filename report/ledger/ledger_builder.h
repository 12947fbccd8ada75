// Sets the heap, the mappings and the JVM's regions against the resident memory of the process.
#pragma once

#include "report/model/ledger.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Its history has one balance for each census up to the end of the run, and perhaps one more.
Ledger BuildLedger(const AttributedProfile& attributed);

// The census that the ledger ends on; it must be a measured one.
const Census& LastCensus(const AttributedProfile& attributed, const Ledger& ledger);

// One part over the run. The ledger must be a measured one.
Curve CurveOf(const AttributedProfile& attributed, const Ledger& ledger, Breakdown::Part part);

}  // namespace seep
