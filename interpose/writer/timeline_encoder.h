// Turns what has been collected into records, each definition once. For one thread at a time.
#pragma once

#include <cstdint>

#include "interpose/base/hash_index.h"
#include "interpose/collect/collector.h"
#include "interpose/writer/chunk_buffer.h"
#include "interpose/writer/saved_symbols.h"

namespace seep {

// What a tick says about the process as a whole. Each source fills in its own figures.
struct Gauges {
  uint64_t resident_bytes = 0;
  uint64_t resident_file_bytes = 0;
  uint64_t interval = 0;
  uint64_t lost_samples = 0;
  uint64_t collections = 0;
  uint64_t full_collections = 0;
  uint64_t cpu_nanos = 0;
};

class TimelineEncoder {
 public:
  TimelineEncoder(const Collector& collector, const SavedSymbols& symbols)
      : collector_(collector), symbols_(symbols) {}

  // Writes a tick with the totals that have changed since the last one.
  void EncodeTick(uint64_t nanos, Tables& tables, const Gauges& gauges, ChunkBuffer& out);
  // Follows a tick. Writes the ages that have changed, if a cohort has closed since it last did.
  void EncodeAges(AgeTable& ages, ChunkBuffer& out);
  // Writes a tick with all that is live, for a snapshot.
  void EncodeLive(const Tables& tables, const Gauges& gauges, ChunkBuffer& out) const;

  // Writes all that was defined since the last call, and at first the process itself.
  void EncodeDefinitions(ChunkBuffer& out);
  // If there are too many new nodes for one chunk, writes some of them and returns true.
  bool EncodeBacklog(ChunkBuffer& out);

  // Forgets what it has written, and gives its memory back.
  void Reset();

 private:
  // How much of each kind has been written.
  struct Written {
    bool process = false;
    uint32_t modules = 0;
    uint32_t texts = 0;
    uint32_t nodes = 0;
    uint32_t series = 0;
    uint32_t marks = 0;
    uint32_t open_cohort = 0;
    uint64_t tick_nanos = 0;
  };

  const StackTable& stacks() const { return collector_.tables.unlocked().stacks; }
  uint64_t MicrosAt(uint64_t nanos) const { return collector_.process.MicrosAt(nanos); }

  void EncodeGauges(uint64_t nanos, const Tables& tables, const Gauges& gauges,
                    ChunkBuffer& out) const;
  void EncodeNames(ChunkBuffer& out);
  void EncodeNodes(uint32_t count, ChunkBuffer& out);
  void EncodeSavedSymbol(format::Frame frame, ChunkBuffer& out);

  const Collector& collector_;
  const SavedSymbols& symbols_;
  HashIndex named_frames_;
  Written written_;
};

}  // namespace seep
