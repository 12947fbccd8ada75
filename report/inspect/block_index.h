// Finds the block that an address points into.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "report/inspect/image/address_range.h"
#include "report/model/flat_map.h"

namespace seep {

using BlockId = uint32_t;

class BlockIndex {
 public:
  // The blocks must be in order and apart, and outlive the index.
  explicit BlockIndex(std::span<const AddressRange> blocks);

  size_t size() const { return blocks_.size(); }
  const AddressRange& operator[](BlockId block) const { return blocks_[block]; }

  // Most words fail this test, which is quick enough to make on every word of the heap.
  bool MayHold(uint64_t address) const {
    return address - bounds_.start < bounds_.end - bounds_.start;
  }
  std::optional<BlockId> Find(uint64_t address) const {
    return MayHold(address) ? Search(address) : std::nullopt;
  }
  // The same, but only for the first byte of a block.
  std::optional<BlockId> FindStart(uint64_t address) const {
    const std::optional<BlockId> block = Find(address);
    return block && blocks_[*block].start == address ? block : std::nullopt;
  }
  // Loads into the cache what finding these addresses will need. In a large heap each search is a
  // miss, and so they overlap.
  void Prefetch(std::span<const uint64_t> words) const;

 private:
  static constexpr uint64_t kTablePages = 1024;

  std::optional<BlockId> Search(uint64_t address) const;

  std::span<const AddressRange> blocks_;
  AddressRange bounds_;
  // Each stretch of kTablePages in which many blocks begin has a table. That has the first block
  // that ends after the start of each page, and of the page after the last.
  FlatMap<uint64_t, size_t> tables_;
  std::vector<BlockId> firsts_;
};

}  // namespace seep
