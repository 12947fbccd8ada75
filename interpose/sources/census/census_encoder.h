// Turns a census into its record.
#pragma once

#include <cstdint>

#include "interpose/sources/census/census.h"
#include "interpose/sources/census/memory_limit.h"
#include "interpose/writer/chunk_buffer.h"

namespace seep {

struct Limits {
  MemoryLimit::Reading memory;
  uint64_t areas = 0;
  uint64_t machine_memory = 0;
};

// A record that `stands_alone` has all rows of usage, and not only those that changed.
void EncodeCensus(Census& census, const Limits& limits, uint64_t micros, bool may_miss_blocks,
                  std::string_view title, bool stands_alone, ChunkBuffer& out);

}  // namespace seep
