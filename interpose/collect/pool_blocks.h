// The sampled blocks that pools have handed out. They have a table of their own, since a pool's
// first block often has the address of its chunk.
//
// Any thread may call MayHold() and Holds() without a lock; the caller serialises the rest.
#pragma once

#include <cstdint>
#include <optional>

#include "interpose/collect/live_blocks.h"

namespace seep {

class PoolBlocks {
 public:
  using Table = BlockTable<PoolEntry>;

  // The list of a pool's blocks begins at an entry with this key. It has the pool's own bit in the
  // filter, so one test serves for blocks and for pools.
  static constexpr uintptr_t HeadOf(uintptr_t pool) { return pool | kHeadBit; }

  const void* filter() const { return table_.filter(); }
  bool MayHold(uintptr_t key) const { return table_.MayContain(key); }
  bool Holds(uintptr_t key) const { return table_.Contains(key); }
  bool is_empty() const { return table_.size() == 0; }

  // The address must be absent, and not 0. Fails when the table is full.
  [[nodiscard]] bool Insert(uintptr_t pool, uintptr_t address, const Block& block);
  std::optional<Block> Remove(uintptr_t address);
  PoolEntry* Find(uintptr_t address) { return table_.Find(address); }

  // Returns the address of one of the pool's blocks, or 0 if it has none.
  uintptr_t AnyOf(uintptr_t pool) {
    const PoolEntry* head = table_.Find(HeadOf(pool));
    return head == nullptr ? 0 : head->next;
  }

  // As BlockTable::VisitSlots().
  template <typename Visit>
  bool VisitSlots(size_t first, size_t count, Visit visit) const {
    return table_.VisitSlots(first, count, [&](uintptr_t key, const PoolEntry& entry) {
      if (key != HeadOf(entry.pool)) visit(key, entry);
    });
  }

  void Abandon() { table_.Abandon(); }
  void Clear() { table_.Clear(); }

 private:
  static constexpr uintptr_t kHeadBit = uintptr_t{1} << 63;

  Table table_;
};

}  // namespace seep
