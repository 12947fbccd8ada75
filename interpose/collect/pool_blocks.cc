#include "interpose/collect/pool_blocks.h"

namespace seep {

bool PoolBlocks::Insert(uintptr_t pool, uintptr_t address, const Block& block) {
  const uintptr_t head = HeadOf(pool);
  if (address == head) return false;
  const uintptr_t next = AnyOf(pool);
  if (!table_.Insert(address, {block, pool, head, next})) return false;
  if (next != 0) {
    table_.Find(head)->next = table_.Find(next)->previous = address;
  } else if (!table_.Insert(head, {.pool = pool, .next = address})) {
    table_.Remove(address);
    return false;
  }
  return true;
}

std::optional<Block> PoolBlocks::Remove(uintptr_t address) {
  const PoolEntry* found = table_.Find(address);
  if (found == nullptr || address == HeadOf(found->pool)) return std::nullopt;
  const PoolEntry entry = *found;
  table_.Remove(address);
  if (entry.next == 0 && entry.previous == HeadOf(entry.pool)) {
    table_.Remove(entry.previous);
  } else {
    table_.Find(entry.previous)->next = entry.next;
    if (entry.next != 0) table_.Find(entry.next)->previous = entry.previous;
  }
  return entry.block;
}

}  // namespace seep
