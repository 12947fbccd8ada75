
#include "report/inspect/block_index.h"

#include <array>
#include <utility>

namespace seep {

BlockIndex::BlockIndex(std::span<const AddressRange> blocks) : blocks_(blocks) {
  constexpr size_t kFewestForTable = 64;
  constexpr uint64_t kStretchBytes = kTablePages * kSmallestPageBytes;
  if (blocks.empty()) return;
  bounds_ = {blocks.front().start, blocks.back().end};
  for (size_t first = 0, end = 0; first < blocks.size(); first = end) {
    const uint64_t stretch = blocks[first].start / kStretchBytes;
    while (end < blocks.size() && blocks[end].start / kStretchBytes == stretch) ++end;
    if (end - first < kFewestForTable) continue;
    tables_[stretch] = firsts_.size();
    size_t block = first > 0 ? first - 1 : 0;
    for (uint64_t page = 0; page <= kTablePages; ++page) {
      while (block < end &&
             blocks[block].end <= stretch * kStretchBytes + page * kSmallestPageBytes)
        ++block;
      firsts_.push_back(static_cast<BlockId>(block));
    }
  }
}

void BlockIndex::Prefetch(std::span<const uint64_t> words) const {
  std::array<const BlockId*, 64> entries;
  size_t count = 0;
  const auto flush = [&] {
    for (const BlockId* entry : std::span(entries).first(std::exchange(count, 0))) {
      for (const BlockId block : {entry[0], (entry[0] + entry[1]) / 2, entry[1]})
        __builtin_prefetch(blocks_.data() + block);
    }
  };
  for (const uint64_t word : words) {
    if (!MayHold(word)) continue;
    const auto table = tables_.find(word / kSmallestPageBytes / kTablePages);
    if (table == tables_.end()) continue;
    entries[count] = &firsts_[table->second + word / kSmallestPageBytes % kTablePages];
    __builtin_prefetch(entries[count]);
    if (++count == entries.size()) flush();
  }
  flush();
  asm volatile("");  // GCC would take a function that only prefetches for one that does nothing
}

std::optional<BlockId> BlockIndex::Search(uint64_t address) const {
  const uint64_t page = address / kSmallestPageBytes;
  auto first = blocks_.begin();
  auto last = blocks_.end();
  if (const auto table = tables_.find(page / kTablePages); table != tables_.end()) {
    const size_t entry = table->second + page % kTablePages;
    last = first + firsts_[entry + 1];
    first += firsts_[entry];
  }
  const auto block = std::ranges::upper_bound(first, last, address, {}, &AddressRange::end);
  if (block == blocks_.end() || block->start > address) return std::nullopt;
  return static_cast<BlockId>(block - blocks_.begin());
}

}  // namespace seep
