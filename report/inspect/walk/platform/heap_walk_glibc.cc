// Finds the heaps of glibc's arenas, and the blocks that have a mapping of their own.
#include <set>

#include "interpose/platform/malloc_glibc.h"
#include "report/inspect/walk/platform/caches_glibc.h"
#include "report/inspect/walk/platform/chunks_glibc.h"

namespace seep {
namespace glibc {
namespace {

class GlibcWalk {
 public:
  GlibcWalk(const WalkContext& context, Heaps& heaps) : context_(context), heaps_(heaps) {}

  void Run(const std::vector<Arena>& arenas) {
    for (const Arena& arena : arenas) {
      heaps_.bookkeeping.push_back(arena);
      arena.is_main ? FindMainHeap(arena) : FindHeaps(arena);
    }
    const std::optional<uint64_t> mapped_count =
        main_start_ != 0 ? CountMappedBytes(context_, arenas[0], main_start_) : std::nullopt;
    for (const AddressRange& block : WithoutLookalikes(FindMappings(arenas[0]), mapped_count))
      Add(block, block.start, nullptr);

    // The blocks then come out in order.
    std::ranges::sort(found_, {}, &Heap::start);
    std::vector<AddressRange> others = std::exchange(heaps_.blocks, {});
    for (const Heap& heap : found_) {
      if (heap.arena == nullptr) {
        heaps_.blocks.push_back({heap.start + kHeaderBytes, heap.end});
      } else {
        ChunkWalker(context_, *heap.arena, heaps_).Walk(heap);
      }
    }
    RemoveCached(context_, arenas, heaps_.blocks);
    heaps_.header_bytes += heaps_.blocks.size() * kWordBytes;
    heaps_.blocks.insert(heaps_.blocks.end(), others.begin(), others.end());

    uint64_t counted = mapped_count.value_or(mapped_bytes_);
    for (const Arena& arena : arenas) counted += arena.system_bytes;
    heaps_.unfound_bytes += counted - std::min(counted, heap_bytes_ + mapped_bytes_);
  }

 private:
  struct Heap : AddressRange {
    const Arena* arena = nullptr;  // null for a single block
  };

  // The first chunk is at `first`, after any headers.
  bool Add(const AddressRange& range, uint64_t first, const Arena* arena) {
    const std::vector<AddressRange> free = context_.areas.Unclaimed(range);
    if (!range.Contains(first) || range.end >= kAddressLimit || free.empty() ||
        free.back().start > first + kSmallestPageBytes || free.back().end != range.end) {
      return false;
    }
    context_.areas.Claim(range, kAllocatorsPart);
    found_.push_back({{AlignUp(first, kHeaderBytes), range.end}, arena});
    (arena != nullptr ? heap_bytes_ : mapped_bytes_) += range.size();
    return true;
  }

  // The arena's count and its top chunk are read again together, since the heap may be growing.
  void FindMainHeap(const Arena& arena) {
    RandomReader& memory = context_.at_random;
    for (int attempt = 0; attempt < 3 && arena.is_contiguous; ++attempt) {
      memory.Forget();
      const uint64_t top = memory.Word(arena.top_field);
      const uint64_t bytes = memory.Word(arena.end - 2 * kWordBytes);
      const uint64_t end = top + AlignDown(memory.Word(top + kWordBytes), kHeaderBytes);
      const uint64_t start = end - bytes;
      if (end % kSmallestPageBytes == 0 && start < top && Add({start, end}, start, &arena)) {
        if (main_start_ == 0) main_start_ = start;
        return;
      }
    }
    // The top chunk of a heap that grows fast never holds still. Such a heap begins at the break.
    const auto& regions = context_.image.regions();
    const auto first = std::ranges::find(regions, "[heap]", &Region::path);
    if (first == regions.end() || !arena.is_contiguous) return;
    const AddressRange heap{first->start, first->start + memory.Word(arena.end - 2 * kWordBytes)};
    if (heap.Contains(memory.Word(arena.top_field)) && Add(heap, heap.start, &arena))
      main_start_ = heap.start;
  }

  void FindHeaps(const Arena& arena) {
    RandomReader& memory = context_.at_random;
    const uint64_t header_bytes = arena.start % kHeapBytes;
    for (uint64_t heap = AlignDown(memory.Word(arena.top_field), kHeapBytes);
         heap != 0 && heap % kHeapBytes == 0 && memory.Word(heap) == arena.start;
         heap = memory.Word(heap + kWordBytes)) {
      const uint64_t bytes = std::min(memory.Word(heap + 2 * kWordBytes), kHeapBytes);
      const uint64_t first = heap + header_bytes == arena.start ? arena.end : heap + header_bytes;
      if (!Add({heap, heap + bytes}, first, &arena)) return;
      context_.areas.Claim({heap, heap + kHeapBytes}, kAllocatorsPart);
    }
  }

  struct Candidate : AddressRange {
    int anchors = 0;  // how many of its ends are known to be those of a mapping
  };

  // Both a block with a mapping of its own and a piece of the main arena that brk could not give
  // begin a page, with no chunk before them. It adds the pieces, and returns the blocks in order.
  std::vector<Candidate> FindMappings(const Arena& main) {
    std::vector<Candidate> blocks;
    const bool has_pieces = main_start_ == 0;
    ChunkWalker walker(context_, main, heaps_);
    for (const AddressRange& piece : context_.areas.UnclaimedAnonymous()) {
      uint64_t at = 0;
      for (const AddressRange& run : context_.image.ResidentRuns(piece)) {
        for (at = std::max(at, AlignUp(run.start, kSmallestPageBytes)); at < run.end;) {
          const std::span header = context_.in_order.Words(at, 2);
          uint64_t end = at + BytesOfMappedChunk(header[0], header[1]);
          const bool is_block = end != at;
          if (has_pieces && header[0] == 0 && header[1] % kHeaderBytes == kPreviousInUse)
            end = walker.FindEnd({at, piece.end});
          const bool is_found =
              end > at && end <= piece.end && (is_block || Add({at, end}, at, &main));
          if (is_found && is_block) blocks.push_back({{at, end}});
          at = is_found ? end : at + kSmallestPageBytes;
        }
      }
    }
    return blocks;
  }

  // A page of another runtime's heap may begin like a block by chance. The kernel joins
  // neighbouring mappings, so real blocks may lack anchors too. They give way only to glibc's own
  // count.
  std::vector<Candidate> WithoutLookalikes(std::vector<Candidate> blocks,
                                           std::optional<uint64_t> count) const {
    std::set<uint64_t> bounds;
    for (const AddressRange& piece : context_.areas.UnclaimedAnonymous())
      bounds.insert({piece.start, piece.end});
    uint64_t sum = 0;
    for (size_t index = 0; index < blocks.size(); ++index) {
      sum += blocks[index].size();
      for (const uint64_t end : {blocks[index].start, blocks[index].end})
        blocks[index].anchors += bounds.contains(end) ? 1 : 0;
      if (index == 0 || blocks[index - 1].end != blocks[index].start) continue;
      ++blocks[index - 1].anchors;
      ++blocks[index].anchors;
    }
    uint64_t excess = sum - std::min(sum, count.value_or(0));
    for (int anchors = 0; anchors <= (count ? 1 : 0); ++anchors) {
      std::erase_if(blocks, [&](const Candidate& block) {
        const bool is_excess = block.anchors == anchors && block.size() <= excess;
        if (is_excess) excess -= block.size();
        return is_excess;
      });
    }
    return blocks;
  }

  const WalkContext& context_;
  Heaps& heaps_;
  std::vector<Heap> found_;
  uint64_t main_start_ = 0;
  uint64_t heap_bytes_ = 0;
  uint64_t mapped_bytes_ = 0;
};

}  // namespace
}  // namespace glibc

void WalkGlibc(const WalkContext& context, Heaps& heaps) {
  const std::vector<glibc::Arena> arenas = glibc::FindArenas(context);
  if (arenas.empty()) return;
  heaps.allocators.emplace_back("glibc");
  glibc::GlibcWalk(context, heaps).Run(arenas);
}

}  // namespace seep
