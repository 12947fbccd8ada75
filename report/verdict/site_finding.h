// Judges one site: its size, its evidence, and whether an innocent cause explains it.
#pragma once

#include "report/model/verdict.h"
#include "report/sites/sites.h"

namespace seep {

// The finding has yet to be decided on. Other sites play no part in it.
Finding EvaluateSite(const AttributedProfile& attributed, const Ledger& ledger, const Group& group);

}  // namespace seep
