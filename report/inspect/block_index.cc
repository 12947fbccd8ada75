#include "report/inspect/block_index.h"

namespace seep {

BlockIndex::BlockIndex(std::span<const AddressRange> blocks) : blocks_(blocks) {
  constexpr size_t kFewestForTable = 64;
  constexpr uint64_t kStretchBytes = kTablePages * kPageBytes;
  if (blocks.empty()) return;
  bounds_ = {blocks.front().start, blocks.back().end};
  for (size_t first = 0, end = 0; first < blocks.size(); first = end) {
    const uint64_t stretch = blocks[first].start / kStretchBytes;
    while (end < blocks.size() && blocks[end].start / kStretchBytes == stretch) ++end;
    if (end - first < kFewestForTable) continue;
    tables_[stretch] = firsts_.size();
    size_t block = first > 0 ? first - 1 : 0;
    for (uint64_t page = 0; page <= kTablePages; ++page) {
      while (block < end && blocks[block].end <= stretch * kStretchBytes + page * kPageBytes)
        ++block;
      firsts_.push_back(static_cast<BlockId>(block));
    }
  }
}

std::optional<BlockId> BlockIndex::Search(uint64_t address) const {
  const uint64_t page = address / kPageBytes;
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
