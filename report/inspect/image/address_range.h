// A range of another process's addresses, and the pages that they are in.
#pragma once

#include <algorithm>
#include <cstdint>

#include "interpose/platform/cpu.h"

namespace seep {

inline constexpr uint64_t kWordBytes = sizeof(uint64_t);
// No process has memory from here on. Sums of two smaller numbers cannot overflow.
inline constexpr uint64_t kAddressLimit = uint64_t{1} << 57;

constexpr uint64_t AlignDown(uint64_t value, uint64_t unit) { return value - value % unit; }
constexpr uint64_t AlignUp(uint64_t value, uint64_t unit) {
  return AlignDown(value + unit - 1, unit);
}

struct AddressRange {
  uint64_t start = 0;
  uint64_t end = 0;

  uint64_t size() const { return end > start ? end - start : 0; }
  bool Contains(uint64_t address) const { return address >= start && address < end; }
  bool Contains(const AddressRange& other) const {
    return other.start >= start && other.start <= other.end && other.end <= end;
  }
  AddressRange Within(const AddressRange& other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
};

}  // namespace seep
