#include "interpose/collect/age_table.h"

#include <algorithm>
#include <span>
#include <utility>

#include "interpose/base/hash.h"

namespace seep {

uint32_t AgeTable::Now(uint64_t nanos) const {
  const uint64_t steps = (nanos - std::min(nanos, epoch_nanos_)) / format::kAgeStepNanos;
  return static_cast<uint32_t>(std::clamp<uint64_t>(steps, origin_, UINT32_MAX - 1));
}

void AgeTable::RestartAfterFork(uint64_t nanos) {
  // The child begins one step later, so that no inherited block has the birth of one of the child's
  // own.
  origin_ = Now(nanos) + 1;
  used_ = unused_ = changed_ = 0;
  has_overflowed_ = false;
  is_index_stale_ = index_ != nullptr;  // wiped at its first use, since most children exec at once
}

uint32_t& AgeTable::ChainOf(uint32_t series, uint32_t slot) const {
  return chains_[Mix(0, uint64_t{series} << 16 | slot) & (chain_count_ - 1)];
}

// Without room for more, the chains only get longer.
void AgeTable::AddChains() {
  const uint32_t count = std::max(kFewestChains, 4 * chain_count_);
  auto* more =
      static_cast<uint32_t*>(arena::Map(count * sizeof(uint32_t), arena::Priority::kTable));
  if (more == nullptr) return;
  const std::span old(chains_, chain_count_);
  // A child that is forked between these stores must not find a count beyond the array.
  chains_ = more;
  std::atomic_thread_fence(std::memory_order_release);
  chain_count_ = count;
  for (uint32_t number : old) {
    while (number != 0) {
      Cell& cell = At(number);
      number = std::exchange(cell.next, std::exchange(ChainOf(cell.series, cell.slot), number));
    }
  }
  arena::Unmap(old.data(), old.size_bytes());
}

// Between two calls of TakeChanges(), every busy series leaves an empty cell in every cohort.
void AgeTable::DropEmptyCells() {
  for (uint32_t* link = &changed_; *link != 0;) {
    const uint32_t number = *link;
    Cell& cell = At(number);
    if (cell.blocks != 0 || cell.is_written) {
      link = &cell.next_changed;
    } else {
      *link = cell.next_changed;
      Erase(number);
    }
  }
}

uint32_t AgeTable::NewCell() {
  // It waits for as many new cells as it may visit, so the cost for each is constant.
  if (++made_since_drop_ > std::max(kFewestChains / 4, used_ / 2) && unused_ == 0) {
    made_since_drop_ = 0;
    DropEmptyCells();
  }
  if (unused_ != 0) return std::exchange(unused_, At(unused_).next);
  const bool has_room =
      used_ < cells_.size() || (used_ * sizeof(Cell) < arena::Budget() / 8 && cells_.Append({}));
  return has_room ? ++used_ : 0;
}

void AgeTable::List(uint32_t number) {
  Cell& cell = At(number);
  if (!std::exchange(cell.is_listed, true)) cell.next_changed = std::exchange(changed_, number);
}

bool AgeTable::Overflow() {
  has_overflowed_ = true;
  return false;
}

bool AgeTable::Adjust(uint32_t series, uint32_t slot, Change change) {
  if (has_overflowed_) return false;
  if (std::exchange(is_index_stale_, false)) {
    arena::Wipe(index_, sizeof(Index));
    if (chains_ != nullptr) arena::Wipe(chains_, chain_count_ * sizeof(uint32_t));
  }
  if (index_ == nullptr)
    index_ = static_cast<Index*>(arena::Map(sizeof(Index), arena::Priority::kTable));
  if (index_ != nullptr && used_ >= 2 * chain_count_) AddChains();
  if (chains_ == nullptr) return Overflow();

  uint32_t& chain = ChainOf(series, slot);
  uint32_t number = chain;
  while (number != 0 && (At(number).series != series || At(number).slot != slot)) {
    number = At(number).next;
  }
  if (number == 0) {
    number = NewCell();
    if (number == 0) return Overflow();
    At(number) = {.series = series,
                  .slot = static_cast<uint16_t>(slot),
                  .next = std::exchange(chain, number)};
  }
  At(number).bytes += change.bytes;
  At(number).blocks += change.blocks;
  List(number);
  return true;
}

void AgeTable::Erase(uint32_t number) {
  Cell& cell = At(number);
  uint32_t* link = &ChainOf(cell.series, cell.slot);
  while (*link != number) link = &At(*link).next;
  *link = std::exchange(cell.next, std::exchange(unused_, number));
}

void AgeTable::AdjustLive(uint32_t series, uint32_t birth, Change change, bool is_heap) {
  const uint32_t cohort = CohortOf(birth);
  if (cohort == kInherited || !Adjust(series, format::CohortSlot(cohort), change)) return;
  index_->all_bytes[cohort] += change.bytes;
  if (is_heap) index_->heap_bytes[cohort] += change.bytes;
}

void AgeTable::CountLifetime(uint32_t series, uint32_t birth, uint32_t death, Change freed) {
  const uint32_t lifetime = format::LifetimeScale::BucketOf(death - std::min(birth, death));
  if (lifetime != 0) Adjust(series, format::LifetimeSlot(lifetime), freed);
}

uint64_t AgeTable::AgingBytes(uint64_t nanos, bool only_heap) const {
  if (index_ == nullptr || is_index_stale_) return 0;
  const auto& bytes = only_heap ? index_->heap_bytes : index_->all_bytes;
  const uint32_t open = format::CohortScale::BucketOf(Elapsed(nanos));
  uint64_t sum = 0;
  for (uint32_t cohort = format::CohortScale::BucketOf(Elapsed(nanos) / 8) + 1; cohort + 1 < open;
       ++cohort) {
    sum += bytes[cohort];
  }
  return sum;
}

void AgeTable::ChangeAll() {
  for (uint32_t number = 1; number <= used_; ++number) {
    if (At(number).blocks != 0) List(number);
  }
}

}  // namespace seep
