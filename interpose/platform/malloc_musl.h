// The layout of musl's malloc from 1.2.1 on (src/malloc/mallocng). A group holds up to 32 slots of
// one size. It is a mapping of its own, or lies in a slot of a larger group. Its first word points
// to its record, which points back.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace seep::musl {

inline constexpr uint64_t kUnit = 16;  // also the size of a group's header
// The last bytes of a slot are the header of the next.
inline constexpr uint64_t kSlotHeaderBytes = 4;
// The records' own pages have this size and alignment, and count mappings in it, on any system.
inline constexpr uint64_t kRecordPageBytes = 4096;

inline constexpr auto kUnitsOfClass = std::to_array<uint16_t>(
    {1,   2,   3,   4,    5,    6,    7,    8,    9,    10,   12,   15,   18,   20,   25,   31,
     36,  42,  50,  63,   72,   84,   102,  127,  146,  170,  204,  255,  292,  340,  409,  511,
     584, 682, 818, 1023, 1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191});

struct GroupRecord {
  uint64_t previous;
  uint64_t next;
  uint64_t group;
  uint32_t available;  // a slot is free if it has its bit in either of these
  uint32_t freed;
  uint64_t fields;

  uint64_t slots() const { return fields % 32 + 1; }
  uint64_t size_class() const { return fields >> 6 & 63; }
  // Returns 0 for a group within another.
  uint64_t mapped_bytes() const { return (fields >> 12) * kRecordPageBytes; }
  // Returns 0 if the record makes no sense.
  uint64_t slot_bytes() const {
    if (slots() == 1 && mapped_bytes() != 0) return mapped_bytes() - kUnit;
    return size_class() < kUnitsOfClass.size() ? kUnit * kUnitsOfClass[size_class()] : 0;
  }
};

// The records of a page follow a header of three words.
inline bool MayBeRecord(uint64_t address) {
  constexpr uint64_t kFirst = 3 * sizeof(uint64_t);
  const uint64_t offset = address % kRecordPageBytes;
  return address > kRecordPageBytes && offset >= kFirst &&
         (offset - kFirst) % sizeof(GroupRecord) == 0;
}

inline uint64_t SlotBytesFor(uint64_t size) {
  const uint64_t units = (size + kSlotHeaderBytes + kUnit - 1) / kUnit;
  const auto* fitting = std::ranges::lower_bound(kUnitsOfClass, units);
  return kUnit * (fitting != kUnitsOfClass.end() ? *fitting : units + 1);
}

}  // namespace seep::musl
