#include "interpose/collect/live_blocks.h"

#include <bit>

#include "interpose/base/arena.h"

namespace seep {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr auto kAcquire = std::memory_order_acquire;
constexpr auto kRelease = std::memory_order_release;

}  // namespace

template <typename Value>
size_t BlockTable<Value>::Table::Probe(uintptr_t address) {
  for (size_t position = HomeOf(address);; ++position) {
    const uintptr_t held = At(position).address.load(kAcquire);
    if (held == address || held == 0) return position;
  }
}

template <typename Value>
void BlockTable<Value>::CountChange() {
  changes_.store(changes_.load(kRelaxed) + 1, kRelease);
}

template <typename Value>
void BlockTable<Value>::SetFilterBit(uintptr_t address, bool value) {
  // A read before the write would cost a second fault on a new page.
  const auto set = [](std::atomic<uint64_t>& word, size_t index, bool is_set) {
    const uint64_t bit = uint64_t{1} << index % 64;
    is_set ? word.fetch_or(bit, kRelaxed) : word.fetch_and(~bit, kRelaxed);
    return word.load(kRelaxed);
  };
  const size_t index = FineIndexOf(address);
  const uint64_t word = set(fine_[index / 64], index, value);
  const uint64_t siblings = word >> (index % 64 - index % kFinePerFilterBit);
  set(filter_[WordOf(address)], BitOf(address), siblings % (1U << kFinePerFilterBit) != 0);
}

template <typename Value>
bool BlockTable<Value>::Contains(uintptr_t address) const {
  if (!HasFineBit(address)) return false;
  const uint64_t before = changes_.load(kAcquire);
  Table* table = table_.load(kAcquire);
  if (table == nullptr) return false;
  return before % 2 != 0 || table->At(table->Probe(address)).address.load(kAcquire) == address ||
         changes_.load(kAcquire) != before;
}

template <typename Value>
bool BlockTable<Value>::Grow() {
  Table* old = table_.load(kRelaxed);
  const size_t old_slots = old == nullptr ? 0 : old->mask + 1;
  const size_t slots = old == nullptr ? 128 : 2 * old_slots;
  if (BytesFor(slots) > arena::Budget() / 4) return false;
  Table*& grown = tables_[std::bit_width(slots)];
  if (grown == nullptr) {
    grown = static_cast<Table*>(arena::Map(BytesFor(slots), arena::Priority::kLasting));
    if (grown == nullptr) return false;
  } else {
    if (!arena::Revive(BytesFor(slots))) return false;
    arena::Wipe(grown, BytesFor(slots));
  }
  grown->mask = slots - 1;
  for (size_t position = 0; position < old_slots; ++position) {
    const uintptr_t address = old->At(position).address.load(kRelaxed);
    if (address == 0) continue;
    Slot& slot = grown->At(grown->Probe(address));
    slot.block = old->At(position).block;
    slot.address.store(address, kRelaxed);
  }
  CountChange();
  table_.store(grown, kRelease);
  CountChange();
  arena::Retire(old, BytesFor(old_slots));
  return true;
}

template <typename Value>
bool BlockTable<Value>::Insert(uintptr_t address, const Value& block) {
  const Table* current = table_.load(kRelaxed);
  if ((current == nullptr || size_ >= current->mask / 3 * 2) && !Grow()) return false;
  Table& table = *table_.load(kRelaxed);
  Slot& slot = table.At(table.Probe(address));
  slot.block = block;
  slot.address.store(address, kRelease);
  SetFilterBit(address, true);
  ++size_;
  return true;
}

template <typename Value>
std::optional<Value> BlockTable<Value>::Remove(uintptr_t address) {
  if (!MayContain(address) || !HasFineBit(address) || table_.load(kRelaxed) == nullptr)
    return std::nullopt;
  Table& table = *table_.load(kRelaxed);
  size_t hole = table.Probe(address);
  if (table.At(hole).address.load(kRelaxed) == 0) return std::nullopt;
  const Value removed = table.At(hole).block;

  // Close the gap with each later entry of the run that may move back to it.
  CountChange();
  for (size_t position = hole + 1;; ++position) {
    const uintptr_t later = table.At(position).address.load(kRelaxed);
    if (later == 0) break;
    if (((position - HomeOf(later)) & table.mask.load(kRelaxed)) < position - hole) continue;
    table.At(hole).block = table.At(position).block;
    table.At(hole).address.store(later, kRelease);
    hole = position;
  }
  table.At(hole).address.store(0, kRelease);
  CountChange();
  --size_;

  for (size_t position = HomeOf(address);; ++position) {
    const uintptr_t other = table.At(position).address.load(kRelaxed);
    if (other == 0) SetFilterBit(address, false);
    if (other == 0 || BitOf(other) == BitOf(address)) return removed;
  }
}

template <typename Value>
Value* BlockTable<Value>::Find(uintptr_t address) {
  Table* table = table_.load(kRelaxed);
  if (table == nullptr) return nullptr;
  Slot& slot = table->At(table->Probe(address));
  return slot.address.load(kRelaxed) == 0 ? nullptr : &slot.block;
}

template <typename Value>
void BlockTable<Value>::Clear() {
  arena::Wipe(&filter_, sizeof filter_);
  arena::Wipe(&fine_, sizeof fine_);
  Table* table = table_.load(kRelaxed);
  Abandon();
  if (table != nullptr) arena::Retire(table, BytesFor(table->mask + 1));
}

template <typename Value>
void BlockTable<Value>::Abandon() {
  table_ = nullptr;  // the filter's stale bits only cost time
  changes_ = 0;
  size_ = 0;
}

template class BlockTable<Block>;
template class BlockTable<PoolEntry>;

}  // namespace seep
