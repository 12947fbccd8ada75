// Turns a finished scan into its record.
#pragma once

#include "interpose/sources/references/scan.h"
#include "interpose/writer/chunk_buffer.h"

namespace seep {

// Reorders the scan's blocks. The modules that it names are among the next definitions.
void EncodeScan(Scan& scan, uint64_t micros, uint64_t duration_micros, bool is_automatic,
                ChunkBuffer& out);

}  // namespace seep
