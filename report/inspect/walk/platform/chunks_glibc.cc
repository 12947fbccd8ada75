#include "report/inspect/walk/platform/chunks_glibc.h"

namespace seep::glibc {
namespace {

constexpr uint64_t kFlags = 7;
constexpr uint64_t kNotMainArena = 4;

}  // namespace

uint64_t ChunkWalker::Top() const {
  uint64_t top = 0;
  context_.image.Read(arena_.top_field, std::as_writable_bytes(std::span(&top, 1)));
  return top;
}

// A heap ends in the top chunk, or in fenceposts, which are smaller than any real chunk.
ChunkWalker::Chunk ChunkWalker::Examine(uint64_t at, uint64_t end) {
  const uint64_t header = context_.in_order.Words(at, 2)[1];
  const uint64_t size = header & ~kFlags;
  if (at == top_ || (size == kHeaderBytes && (header & kIsMapped) == 0))
    return {State::kLast, size};
  const uint64_t wrong_flags = kIsMapped | (arena_.is_main ? kNotMainArena : 0);
  if (size < kSmallestChunk || size % kHeaderBytes != 0 || (header & wrong_flags) != 0 ||
      size > end - at - kHeaderBytes) {
    return {State::kInvalid, 0};
  }
  const std::span next = context_.in_order.Words(at + size, 2);
  if ((next[1] & kPreviousInUse) != 0) return {State::kInUse, size};
  // Free neighbours are joined, so the chunk before a free one is in use.
  const bool is_free = next[0] == size && (header & kPreviousInUse) != 0;
  return {is_free ? State::kFree : State::kInvalid, size};
}

// A few words may look like a chunk by chance, but a chain of them does not.
uint64_t ChunkWalker::FindNextChunk(uint64_t after, uint64_t end) {
  constexpr int kChainLength = 6;
  const auto begins_chain = [&](uint64_t at) {
    for (int length = 0; length < kChainLength; ++length) {
      const Chunk chunk = Examine(at, end);
      if (chunk.state == State::kInvalid) return false;
      if (chunk.state == State::kLast) return at == top_ || end - at <= kSmallestChunk;
      at += chunk.size;
    }
    return true;
  };
  for (const AddressRange& run : context_.image.ResidentRuns({after + kHeaderBytes, end})) {
    for (uint64_t at = run.start; at + kHeaderBytes <= run.end; at += kHeaderBytes) {
      if (begins_chain(at)) return at;
    }
  }
  return end;
}

void ChunkWalker::Walk(const AddressRange& heap) {
  for (uint64_t at = heap.start; at + kSmallestChunk <= heap.end;) {
    Chunk chunk = Examine(at, heap.end);
    if (chunk.state == State::kInvalid && context_.image.IsLive()) {
      context_.in_order.Forget();
      top_ = Top();
      chunk = Examine(at, heap.end);
    }
    // If the program has called sbrk itself, the heap goes on after the fenceposts.
    if (at == top_ || (chunk.state == State::kLast && heap.end - at <= 2 * kSmallestChunk)) return;
    if (chunk.state == State::kLast || chunk.state == State::kInvalid) {
      const uint64_t next = FindNextChunk(at + kHeaderBytes, heap.end);
      heaps_.unread.push_back({at, next});
      at = next;
      continue;
    }
    if (chunk.state == State::kInUse)
      heaps_.blocks.push_back({at + kHeaderBytes, at + chunk.size + kWordBytes});
    at += chunk.size;
  }
}

uint64_t ChunkWalker::FindEnd(const AddressRange& range) {
  for (uint64_t at = range.start; at + kHeaderBytes <= range.end;) {
    const Chunk chunk = Examine(at, range.end);
    if (chunk.state == State::kInvalid) break;
    if (chunk.state == State::kLast) {
      const uint64_t end = at + (at == top_ ? chunk.size : 2 * kHeaderBytes);
      const bool fits = end > at && end <= range.end && -end % kSmallestPageBytes <= kHeaderBytes;
      return fits ? AlignUp(end, kSmallestPageBytes) : 0;
    }
    at += chunk.size;
  }
  return 0;
}

}  // namespace seep::glibc
