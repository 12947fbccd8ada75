// jemalloc keeps the address of every large block, and of every slab, in mappings of their own.
// Taken for references, those would make each such block look held.
#pragma once

#include <cstdint>
#include <span>

namespace seep {

// The end of the mapping of metadata that these words begin; 0 if they begin none. src/base.c has
// it as base_block_t: its size, the next one, and an extent that describes the unused rest.
inline uintptr_t EndOfJemallocMetadata(uintptr_t address, std::span<const uintptr_t> words) {
  constexpr uintptr_t kAlignment = 2 << 20;
  if (address % kAlignment != 0 || words.size() < 5) return 0;
  const uintptr_t bytes = words[0];
  const uintptr_t next = words[1];
  const uintptr_t unused_start = words[3];
  const uintptr_t unused_bytes = words[4];
  const bool fits = bytes % kAlignment == 0 && next % kAlignment == 0 && unused_bytes < bytes &&
                    unused_start + unused_bytes == address + bytes;
  return fits ? address + bytes : 0;
}

// Each thread caches the leaves of jemalloc's radix tree by the first address that they cover
// (rtree_leafkey). A leaf covers 1 GiB, or 64 MiB if jemalloc was built for addresses wider than 48
// bits. Only in a huge block is such an address more likely to be its owner's.
inline bool MayBeJemallocsLeafKey(uintptr_t word, uintptr_t block_bytes) {
  constexpr uintptr_t kSmallestLeafBytes = 64 << 20;
  constexpr uintptr_t kHugeBlockBytes = 1 << 30;
  return word % kSmallestLeafBytes == 0 && block_bytes < kHugeBlockBytes;
}

}  // namespace seep
