// What a recording that began late can say of the memory from before it, with the inspection that
// followed it or without one.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Puts the verdict in doubt if blocks were lost before the recording, or if most of resident memory
// is from before and nothing accounts for it.
void DoubtOlderMemory(const AttributedProfile& attributed, Verdict& verdict);

// Gives the inspection's groups their likely sites, and the ledger's
// parts what they held before the recording. The verdict must be complete in all else.
void JoinInspection(const AttributedProfile& attributed, Verdict& verdict);

}  // namespace seep
