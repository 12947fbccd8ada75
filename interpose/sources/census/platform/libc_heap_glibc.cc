#include <algorithm>

#include "interpose/sources/census/platform/libc_heap.h"

namespace seep {
namespace {

// A walk of this many takes under 3 ms, even if each is a cache miss.
constexpr uint64_t kMostFreeChunks = 8192;

// This is struct mallinfo2, from glibc 2.33 on. The older mallinfo overflows at 2 GiB.
struct Mallinfo2 {
  size_t arena_bytes, free_chunks, fast_chunks, mapped_chunks, mapped_bytes;
  size_t unused, fast_bytes, used_bytes, free_bytes, top_bytes;
};

}  // namespace

void LibcHeap::Find(const DynamicSection& libc) { function_ = libc.FindDefinition("mallinfo2"); }

std::optional<HeapSize> LibcHeap::Ask() {
  if (function_ == nullptr) return std::nullopt;
  BlockCounts all;
  BlockCounts tiny;
  if (const auto tables = tables_.LockToRead()) {
    all = tables->totals.all_blocks();
    tiny = tables->totals.tiny_blocks();
  }

  // Only a free makes a chunk. Two stay apart only if they are tiny, or a block lies between them.
  const auto whole = [](uint64_t scaled) { return scaled / format::kBlockScale; };
  const uint64_t fast = fast_chunks_ + whole(std::min(tiny.freed - tiny_blocks_.freed, tiny.most));
  const uint64_t others =
      std::min(free_chunks_ + whole(all.freed - all_blocks_.freed), whole(all.live) + fast);
  if (fast + others > kMostFreeChunks) return std::nullopt;

  const Mallinfo2 info = reinterpret_cast<Mallinfo2 (*)()>(function_)();
  free_chunks_ = info.free_chunks;
  fast_chunks_ = info.fast_chunks;
  all_blocks_ = all;
  tiny_blocks_ = tiny;
  return HeapSize{info.used_bytes + info.mapped_bytes, info.arena_bytes + info.mapped_bytes};
}

}  // namespace seep
