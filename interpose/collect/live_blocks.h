// The sampled blocks that have not been freed, by address.
//
// MayContain() is the test that every free makes: one bit for each 16 bytes of address space,
// modulo 8 MiB, which is small enough to stay in the cache. Behind each bit are 16 more, for the
// address modulo 128 MiB, and only behind those the table. Any thread may call it and Contains()
// without a lock; the caller serialises the rest.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace seep {

// A sampled block. It is packed into two words, since the table's capacity depends on its size.
struct Block {
  static constexpr uint64_t kLargest = (uint64_t{1} << 41) - 1;

  uint64_t size : 41 = 0;
  uint64_t is_in_other_heap : 1 = 0;  // its allocator is not the one behind the process's malloc
  uint64_t series : 22 = 0;
  uint32_t is_earlier : 1 = 0;  // it predates the running gperftools heap profile
  uint32_t interval : 31 = 0;
  uint32_t birth = 0;  // by the clock of the table of ages
};
static_assert(sizeof(Block) == 16);

// A sampled block of a pool. Those of one pool form a list, whose links are addresses.
struct PoolEntry {
  Block block;
  uintptr_t pool = 0;
  uintptr_t previous = 0;
  uintptr_t next = 0;
  bool is_abandoned = false;  // its owner has been collected, so nothing can return it
};

template <typename Value>
class BlockTable {
 public:
  // A detour's stub makes the test of MayContain() by itself.
  static constexpr int kGranuleBits = 4;
  static constexpr size_t kFilterBits = size_t{1} << 19;
  const void* filter() const { return filter_.data(); }

  bool MayContain(uintptr_t address) const {
    const uint64_t word = filter_[WordOf(address)].load(std::memory_order_relaxed);
    return (word >> (address >> kGranuleBits) % 64 & 1) != 0;
  }

  // May wrongly say yes while the table changes, but never wrongly no.
  bool Contains(uintptr_t address) const;

  // The address must be absent. Fails when the table is full, at a quarter of the arena's budget.
  [[nodiscard]] bool Insert(uintptr_t address, const Value& block);
  std::optional<Value> Remove(uintptr_t address);
  // Returns null if it is absent. The result is valid until the next change.
  Value* Find(uintptr_t address);

  size_t size() const { return size_; }

  // Removes the blocks for which stays(block) says no. It may change a block, and may see one
  // again.
  template <typename Stays>
  void Filter(Stays stays) {
    Table* table = table_.load(std::memory_order_relaxed);
    for (size_t position = 0; table != nullptr && position <= table->mask;) {
      Slot& slot = table->At(position);
      if (const uintptr_t address = slot.address; address != 0 && !stays(slot.block)) {
        Remove(address);  // moves a later block here
      } else {
        ++position;
      }
    }
  }

  // Calls visit(address, block) for the blocks in up to `count` slots from `first` on. Returns
  // whether more slots follow.
  template <typename Visit>
  bool VisitSlots(size_t first, size_t count, Visit visit) const {
    Table* table = table_.load(std::memory_order_relaxed);
    const size_t slots = table == nullptr ? 0 : table->mask + 1;
    for (size_t position = first; position < std::min(first + count, slots); ++position) {
      const Slot& slot = table->At(position);
      if (const uintptr_t address = slot.address) visit(address, slot.block);
    }
    return first + count < slots;
  }

  // Empties it without reading it, for a child that was forked in the middle of a change.
  void Abandon();

  // Empties it and gives its memory back. Readers that hold no lock stay safe.
  void Clear();

 private:
  static constexpr size_t kFinePerFilterBit = 16;
  static constexpr size_t kFineBits = kFinePerFilterBit * kFilterBits;

  struct Slot {
    std::atomic<uintptr_t> address;
    Value block;
  };
  // Linear probing from a hash of the fine bit, so all blocks that share a bit share a run.
  struct Table {
    std::atomic<size_t> mask;  // mask + 1 slots follow

    Slot& At(size_t position) {
      return reinterpret_cast<Slot*>(this + 1)[position & mask.load(std::memory_order_relaxed)];
    }
    size_t Probe(uintptr_t address);
  };

  static size_t BitOf(uintptr_t address) { return (address >> kGranuleBits) % kFineBits; }
  static size_t WordOf(uintptr_t address) { return BitOf(address) % kFilterBits / 64; }
  // The fine bits that share a filter bit lie side by side.
  static size_t FineIndexOf(uintptr_t address) {
    return BitOf(address) % kFilterBits * kFinePerFilterBit + BitOf(address) / kFilterBits;
  }
  bool HasFineBit(uintptr_t address) const {
    const size_t index = FineIndexOf(address);
    return (fine_[index / 64].load(std::memory_order_relaxed) >> index % 64 & 1) != 0;
  }
  static size_t HomeOf(uintptr_t address) { return BitOf(address) * 0x9e3779b97f4a7c15 >> 32; }
  static size_t BytesFor(size_t slots) { return sizeof(Table) + slots * sizeof(Slot); }

  bool Grow();
  void SetFilterBit(uintptr_t address, bool value);
  void CountChange();

  std::array<std::atomic<uint64_t>, kFilterBits / 64> filter_{};
  std::array<std::atomic<uint64_t>, kFineBits / 64> fine_{};
  std::atomic<Table*> table_{nullptr};
  std::array<Table*, 40> tables_{};   // one of each size, never unmapped
  std::atomic<uint64_t> changes_{0};  // odd while entries move
  size_t size_ = 0;
};

using LiveBlocks = BlockTable<Block>;

}  // namespace seep
