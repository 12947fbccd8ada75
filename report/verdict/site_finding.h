// Evaluates one site: its size, its evidence, and whether a harmless cause explains it.
#pragma once

#include "report/model/verdict.h"
#include "report/sites/sites.h"

namespace seep {

// Returns a finding that has no decision yet. Other sites play no part in it.
Finding EvaluateSite(const AttributedProfile& attributed, const Ledger& ledger, const Group& group);

}  // namespace seep
