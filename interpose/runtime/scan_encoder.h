#pragma once

#include "interpose/references/scan.h"
#include "interpose/runtime/chunk_buffer.h"

namespace seep {

// Reorders the scan's blocks. The modules that it names are among the next definitions.
void EncodeScan(Scan& scan, uint64_t micros, uint64_t duration_micros, bool is_automatic,
                ChunkBuffer& out);

}  // namespace seep
