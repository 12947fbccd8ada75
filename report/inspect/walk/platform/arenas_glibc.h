// Finds the arenas of glibc's malloc without symbols, by the shape that malloc_state has had from
// 2.12 to 2.43.
#pragma once

#include <vector>

#include "report/inspect/walk/heap_walk.h"

namespace seep::glibc {

inline constexpr size_t kFastBins = 10;

struct Arena : AddressRange {  // of its malloc_state
  uint64_t top_field = 0;      // any fast bins lie just before it
  uint64_t system_bytes = 0;   // what it has taken from the kernel, by its own count
  bool is_main = false;
  bool is_contiguous = true;
};

// Returns the arenas of each copy of glibc in the image. A main arena precedes the others.
std::vector<Arena> FindArenas(const WalkContext& context);

// Returns glibc's own count of the bytes in blocks that have a mapping each, if it can be found.
// `first_byte` is where the main arena's heap begins.
std::optional<uint64_t> CountMappedBytes(const WalkContext& context, const Arena& main,
                                         uint64_t first_byte);

}  // namespace seep::glibc
