// What the verdict says about pools as a whole. Their blocks are judged like any others.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Returns the chunks that the pool has taken during the recording, and still holds at the end of
// the run.
Amount ChunksAtEnd(const AttributedProfile& attributed, const Pool& pool);

// Returns the blocks that can be judged. A pool's are left out, with a warning, if they come to far
// more than it can hold: it then gets blocks back in some way that seep does not see.
SeriesIds TrustedPoolBlocks(const AttributedProfile& attributed, Verdict& verdict);

// Returns the bytes of a pool's blocks whose Java owners had been collected by then.
double AbandonedBytes(const AttributedProfile& attributed, const SeriesIds& members, size_t tick);

// Notes on each suspect in a pool what its chunks hold, and adds a finding for chunks that grow by
// more than the pool's blocks explain. Call it once the sites have been judged.
void EvaluatePools(const AttributedProfile& attributed, Verdict& verdict);

// Puts the verdict in doubt for each pool that seep cannot see into, and notes on each suspect that
// looks like the chunks of one that its line may be innocent.
void WarnOfUnseenPools(const AttributedProfile& attributed, Verdict& verdict);

}  // namespace seep
