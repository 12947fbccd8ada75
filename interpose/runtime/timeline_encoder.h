// Turns the guest's tables into records, each definition once. For one thread at a time.
#pragma once

#include <cstdint>

#include "interpose/core/age_table.h"
#include "interpose/core/tally.h"
#include "interpose/runtime/chunk_buffer.h"

namespace seep {

// What a tick says about the process as a whole.
struct Gauges {
  uint64_t resident_bytes = 0;
  uint64_t resident_file_bytes = 0;
  uint64_t forks = 0;
  uint64_t collections = 0;
  uint64_t full_collections = 0;
  uint64_t cpu_nanos = 0;
};

class TimelineEncoder {
 public:
  // Writes the tally's changes and forgets them. The caller has access to the books.
  void EncodeTick(Tally& tally, const Gauges& gauges, ChunkBuffer& out);

  // Follows a tick. Writes the ages that have changed, if a cohort has closed since it last did.
  void EncodeAges(AgeTable& ages, ChunkBuffer& out);

  // A tick with all that is live, for a snapshot. The caller has access to the books.
  static void EncodeLive(const Tally& tally, const Gauges& gauges, ChunkBuffer& out);

  void Unmap() { named_frames_.Clear(); }

  // Writes all that was defined since the last call, and at first the process itself.
  void EncodeDefinitions(ChunkBuffer& out);
  // If there are too many new nodes for one chunk, writes some of them and returns true.
  bool EncodeBacklog(ChunkBuffer& out);

 private:
  void EncodeNames(ChunkBuffer& out);
  void EncodeNodes(uint32_t count, ChunkBuffer& out);

  void EncodeSavedSymbol(format::Frame frame, ChunkBuffer& out);

  HashIndex named_frames_;
  bool process_written_ = false;
  uint32_t modules_ = 0;
  uint32_t texts_ = 0;
  uint32_t nodes_ = 0;
  uint32_t series_ = 0;
  uint32_t marks_ = 0;
  uint32_t open_cohort_ = 0;
  uint64_t last_tick_nanos_ = 0;
};

}  // namespace seep
