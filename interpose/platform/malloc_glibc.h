// What both the guest and the tool know of glibc's malloc.
#pragma once

#include <cstdint>

#include "interpose/platform/cpu.h"

namespace seep::glibc {

// malloc/arena.c: every arena but the main one lives in heaps of this size and alignment. Each
// begins with its arena, the heap before it, and its size.
inline constexpr uint64_t kHeapBytes = 64 << 20;

// Takes the first two words of a page. Returns the size of the mapping if they are the header of a
// block that has one of its own, and else 0. From 2.43 on, the header's size leaves out the header.
inline uint64_t BytesOfMappedChunk(uint64_t previous_size, uint64_t size_and_flags) {
  constexpr uint64_t kMappedFlag = 2;
  constexpr uint64_t kLeftOut = 2 * sizeof(uint64_t);
  const uint64_t size = size_and_flags - kMappedFlag;
  const uint64_t bytes = size % kSmallestPageBytes == 0 ? size : size + kLeftOut;
  return previous_size == 0 && bytes % kSmallestPageBytes == 0 ? bytes : 0;
}

}  // namespace seep::glibc
