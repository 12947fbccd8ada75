// The text of a gperftools heap profile.
#pragma once

#include "interpose/gperftools/baseline.h"
#include "interpose/writer/chunk_buffer.h"

namespace seep::gperftools {

// Encodes the blocks that are not marked as earlier. Fails if the arena has no room.
[[nodiscard]] bool EncodeHeapProfile(SharedTables& tables, const Baseline& baseline,
                                     ChunkBuffer& out);

}  // namespace seep::gperftools
