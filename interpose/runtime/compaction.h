// Makes a smaller copy of a recording by merging its ticks, its censuses and its ages. For the
// housekeeper.
//
// The run is cut into periods of equal length, and the last moment of each stays, with the changes
// of those before it. So do the first moment and that of the heap's peak. Totals are absolute, so
// every moment that stays is as exact as it was.
#pragma once

#include <cstdint>

#include "interpose/base/held_file.h"

namespace seep {

struct Compaction {
  HeldFile& from;
  uint64_t from_size = 0;
  HeldFile& to;
  uint32_t series_count = 0;
  uint64_t end_micros = 0;
  uint64_t peak_micros = 0;
  uint64_t periods = 0;  // the most; fewer are taken until it fits, down to a few
  uint64_t wanted_size = 0;
  bool (*may_go_on)() = nullptr;  // called often
};

// Writes all but the header, and returns the size; 0 on failure. Sets `periods` to what it took.
uint64_t Compact(Compaction& job);

}  // namespace seep
