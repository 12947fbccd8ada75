// The text of a gperftools heap profile.
#pragma once

#include "interpose/gperftools/baseline.h"
#include "interpose/runtime/chunk_buffer.h"

namespace seep::gperftools {

// Of the blocks that are not marked as earlier. Fails if the arena has no room.
[[nodiscard]] bool EncodeHeapProfile(const Baseline& baseline, ChunkBuffer& out);

}  // namespace seep::gperftools
