// Sets the heap, the mappings and the JVM's regions against the resident memory of the process.
#pragma once

#include "report/model/ledger.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Its history has one balance for each census up to the end of the run, and perhaps one more.
Ledger DrawUpLedger(const Subject& subject);

// The census that the ledger ends on; it must be a measured one.
const Census& LastCensus(const Subject& subject, const Ledger& ledger);

// One part over the run. The ledger must be a measured one.
Curve CurveOf(const Subject& subject, const Ledger& ledger, Balance::Part part);

}  // namespace seep
