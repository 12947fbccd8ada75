#include "interpose/base/hash_index.h"

#include <span>

#include "interpose/base/arena.h"

namespace seep {

HashIndex::Slot& HashIndex::Table::Probe(uint64_t hash) {
  for (size_t at = hash;; ++at) {
    Slot& slot = slots()[at & (capacity - 1)];
    if (slot.id == 0 || slot.hash == hash) return slot;
  }
}

uint32_t HashIndex::Find(uint64_t hash) const {
  Table* table = table_.load(std::memory_order_relaxed);
  return table == nullptr ? 0 : table->Probe(hash).id;
}

bool HashIndex::Reserve() {
  Table* old = table_.load(std::memory_order_relaxed);
  if (old != nullptr && old->size < old->capacity / 4 * 3) return true;

  constexpr size_t kFitsInPage = 256;
  const size_t capacity = old == nullptr ? kFitsInPage : 2 * old->capacity;
  auto* grown = static_cast<Table*>(arena::Map(BytesFor(capacity), arena::Priority::kNames));
  if (grown == nullptr) return false;
  grown->capacity = capacity;
  if (old != nullptr) {
    grown->size = old->size;
    for (const Slot& slot : std::span(old->slots(), old->capacity)) {
      if (slot.id != 0) grown->Probe(slot.hash) = slot;
    }
  }
  table_.store(grown, std::memory_order_release);
  if (old != nullptr) arena::Unmap(old, BytesFor(old->capacity));
  return true;
}

bool HashIndex::Squeeze() {
  const Table* table = table_.load(std::memory_order_relaxed);
  return Reserve() || (table != nullptr && table->size < table->capacity / 8 * 7);
}

void HashIndex::Clear() {
  if (Table* table = table_.exchange(nullptr)) arena::Unmap(table, BytesFor(table->capacity));
}

void HashIndex::Insert(uint64_t hash, uint32_t id) {
  Table* table = table_.load(std::memory_order_relaxed);
  ++table->size;
  Slot& slot = table->Probe(hash);
  slot.hash = hash;
  std::atomic_thread_fence(std::memory_order_release);
  slot.id = id;
}

}  // namespace seep
