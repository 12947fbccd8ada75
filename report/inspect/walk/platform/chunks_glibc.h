// Walks a run of glibc's chunks by their sizes.
//
// A chunk begins with two words: the size of the chunk before it if that one is free, and its own
// size with three flags. Its block follows, and takes the first word of the next chunk too.
#pragma once

#include "report/inspect/walk/platform/arenas_glibc.h"

namespace seep::glibc {

inline constexpr uint64_t kHeaderBytes = 2 * kWordBytes;
inline constexpr uint64_t kSmallestChunk = 4 * kWordBytes;
inline constexpr uint64_t kPreviousInUse = 1;
inline constexpr uint64_t kIsMapped = 2;

constexpr uint64_t ChunkBytesOf(const AddressRange& block) {
  return block.end - block.start + kWordBytes;
}

class ChunkWalker {
 public:
  ChunkWalker(const WalkContext& context, const Arena& arena, Heaps& heaps)
      : context_(context), arena_(arena), heaps_(heaps) {}

  // Adds the blocks of a heap, whose first chunk is at its start. A part that makes no sense is
  // skipped, and noted as unread.
  void Walk(const AddressRange& heap);

  // Returns the end of the heap that begins at the start of the range, or 0 if none does.
  uint64_t FindEnd(const AddressRange& range);

 private:
  enum class State { kInUse, kFree, kLast, kInvalid };
  struct Chunk {
    State state;
    uint64_t size;
  };

  Chunk Examine(uint64_t at, uint64_t end);
  uint64_t FindNextChunk(uint64_t after, uint64_t end);
  uint64_t Top() const;

  const WalkContext& context_;
  const Arena& arena_;
  Heaps& heaps_;
  uint64_t top_ = Top();
};

}  // namespace seep::glibc
