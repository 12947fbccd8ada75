#include "report/inspect/walk/platform/caches_glibc.h"

#include "report/inspect/walk/platform/chunks_glibc.h"

namespace seep::glibc {
namespace {

// A thread's cache is itself a block, with a count for each bin and then a list for each. A count
// has one byte up to 2.29, and two since. From 2.42 on it is of the room that is left, and further
// bins each hold a range of larger sizes.
struct CacheShape {
  uint64_t bins;
  uint64_t count_bytes;
};
constexpr uint64_t kCacheBins = 64;  // of one size each
constexpr std::array<CacheShape, 3> kCacheShapes = {{{kCacheBins, 1}, {kCacheBins, 2}, {76, 2}}};
constexpr uint64_t kAnySize = 0;

constexpr uint64_t BinChunkBytes(uint64_t bin) { return kSmallestChunk + bin * kHeaderBytes; }

class CacheSearch {
 public:
  CacheSearch(RandomReader& memory, std::vector<AddressRange>& blocks)
      : memory_(memory), blocks_(blocks), is_cached_(blocks.size()) {}

  void AddFastBins(const Arena& arena) {
    if (arena.top_field - arena.start < kFastBins * kWordBytes) return;
    for (uint64_t bin = 0; bin < kFastBins; ++bin) {
      const uint64_t first = memory_.Word(arena.top_field - (kFastBins - bin) * kWordBytes);
      AddList(first, kHeaderBytes, BinChunkBytes(bin));
    }
  }

  void AddIfThreadCache(const AddressRange& block) {
    for (const CacheShape shape : kCacheShapes) {
      const uint64_t bytes = shape.bins * (shape.count_bytes + kWordBytes);
      if (ChunkBytesOf(block) != AlignUp(bytes + kWordBytes, kHeaderBytes) ||
          !IsThreadCache(block.start, shape))
        continue;
      const uint64_t lists = block.start + shape.bins * shape.count_bytes;
      for (uint64_t bin = 0; bin < shape.bins; ++bin)
        AddList(memory_.Word(lists + bin * kWordBytes), 0,
                bin < kCacheBins ? BinChunkBytes(bin) : kAnySize);
    }
  }

  void RemoveAll() {
    size_t kept = 0;
    for (size_t index = 0; index < blocks_.size(); ++index) {
      if (!is_cached_[index]) blocks_[kept++] = blocks_[index];
    }
    blocks_.resize(kept);
  }

 private:
  std::optional<size_t> Find(uint64_t start, uint64_t chunk_bytes) const {
    const auto block = std::ranges::lower_bound(blocks_, start, {}, &AddressRange::start);
    if (block == blocks_.end() || block->start != start ||
        (chunk_bytes != kAnySize && ChunkBytesOf(*block) != chunk_bytes))
      return std::nullopt;
    return block - blocks_.begin();
  }

  // A busy thread may have changed a few of its bins since the walk.
  bool IsThreadCache(uint64_t counts, CacheShape shape) {
    const uint64_t lists = counts + shape.bins * shape.count_bytes;
    int balance = 0;
    for (uint64_t bin = 0; bin < kCacheBins && balance > -4; ++bin) {
      const uint64_t first = memory_.Word(lists + bin * kWordBytes);
      const bool has_count = shape.bins > kCacheBins
                                 ? first != 0
                                 : memory_.Get<uint8_t>(counts + bin * shape.count_bytes) != 0;
      if (first != 0 || has_count) balance += has_count && Find(first, BinChunkBytes(bin)) ? 1 : -1;
    }
    return balance > 0;
  }

  // A link points `offset` bytes before the next block. Since 2.32 it is mixed with its own
  // address.
  void AddList(uint64_t first, uint64_t offset, uint64_t chunk_bytes) {
    constexpr int kMixShift = 12;
    for (auto index = Find(first + offset, chunk_bytes); index && !is_cached_[*index];) {
      is_cached_[*index] = true;
      const uint64_t start = blocks_[*index].start;
      const uint64_t link = memory_.Word(start);
      index = Find((link ^ start >> kMixShift) + offset, chunk_bytes);
      if (!index) index = Find(link + offset, chunk_bytes);
    }
  }

  RandomReader& memory_;
  std::vector<AddressRange>& blocks_;
  std::vector<bool> is_cached_;
};

}  // namespace

void RemoveCached(const WalkContext& context, std::span<const Arena> arenas,
                  std::vector<AddressRange>& blocks) {
  context.at_random.Forget();
  CacheSearch search(context.at_random, blocks);
  for (const Arena& arena : arenas) search.AddFastBins(arena);
  for (const AddressRange& block : blocks) search.AddIfThreadCache(block);
  search.RemoveAll();
}

}  // namespace seep::glibc
