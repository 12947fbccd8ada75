// Turns a census into its record.
#pragma once

#include <cstdint>

#include "interpose/ledger/census.h"
#include "interpose/ledger/memory_limit.h"
#include "interpose/runtime/chunk_buffer.h"

namespace seep {

struct Limits {
  MemoryLimit::Reading memory;
  uint64_t areas = 0;
  uint64_t machine_memory = 0;
};

// One that `stands_alone` has all rows of usage, and not only those that changed.
void EncodeCensus(Census& census, const Limits& limits, uint64_t micros, bool stands_alone,
                  ChunkBuffer& out);

}  // namespace seep
