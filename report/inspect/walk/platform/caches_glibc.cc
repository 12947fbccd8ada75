#include "report/inspect/walk/platform/caches_glibc.h"

#include "report/inspect/walk/platform/chunks_glibc.h"

namespace seep::glibc {
namespace {

// A thread's cache is itself a block, with a count for each bin and then a list for each. A count
// has one byte up to 2.29, and two since.
constexpr uint64_t kCacheBins = 64;

constexpr uint64_t BinChunkBytes(uint64_t bin) { return kSmallestChunk + bin * kHeaderBytes; }

class CacheSearch {
 public:
  CacheSearch(RandomReader& memory, std::vector<AddressRange>& blocks)
      : memory_(memory), blocks_(blocks), is_cached_(blocks.size()) {}

  void AddFastBins(const Arena& arena) {
    for (uint64_t bin = 0; bin < kFastBins; ++bin) {
      const uint64_t first = memory_.Word(arena.top_field - (kFastBins - bin) * kWordBytes);
      AddList(first, kHeaderBytes, BinChunkBytes(bin));
    }
  }

  void AddIfThreadCache(const AddressRange& block) {
    for (const uint64_t count_bytes : {1, 2}) {
      const uint64_t lists = block.start + kCacheBins * count_bytes;
      if (block.size() != kCacheBins * (count_bytes + kWordBytes) + kWordBytes ||
          !IsThreadCache(block.start, lists, count_bytes)) {
        continue;
      }
      for (uint64_t bin = 0; bin < kCacheBins; ++bin)
        AddList(memory_.Word(lists + bin * kWordBytes), 0, BinChunkBytes(bin));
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
    if (block == blocks_.end() || block->start != start || ChunkBytesOf(*block) != chunk_bytes)
      return std::nullopt;
    return block - blocks_.begin();
  }

  // A busy thread may have changed a few of its bins since the walk.
  bool IsThreadCache(uint64_t counts, uint64_t lists, uint64_t count_bytes) {
    int balance = 0;
    for (uint64_t bin = 0; bin < kCacheBins && balance > -4; ++bin) {
      const uint64_t first = memory_.Word(lists + bin * kWordBytes);
      const bool has_count = memory_.Get<uint8_t>(counts + bin * count_bytes) != 0;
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
