#include "interpose/collect/tables.h"

#include <utility>

#include "interpose/base/clock.h"

namespace seep {

constinit LiveBlocks live_blocks;
constinit PoolBlocks pool_blocks;

namespace {

constinit thread_local volatile bool holds_tables = false;

bool IsBlockLive(uintptr_t address) { return live_blocks.Contains(address); }

}  // namespace

uint32_t Tables::SeriesFor(std::span<const format::Frame> leaf_first, uint64_t hash,
                           uint32_t thread, format::Resource resource, uintptr_t address) {
  const uint32_t series =
      stacks.SeriesFor(leaf_first, hash, thread, resource,
                       {address, resource == format::Resource::kMalloc ? IsBlockLive : nullptr});
  return totals.Cover(series) ? series : StackTable::OverflowSeries(resource);
}

SharedTables::Locked::Locked(SharedTables& shared, bool changes_memory) {
  if (holds_tables) return;
  holds_tables = true;
  if (!shared.lock_.Acquire()) {
    holds_tables = false;
    return;
  }
  shared_ = &shared;
  if (changes_memory) shared.is_changing_.store(true, std::memory_order_relaxed);
  // A fork on another CPU must see the flag if it sees any change.
  std::atomic_thread_fence(std::memory_order_release);
}

SharedTables::Locked::~Locked() {
  if (shared_ == nullptr) return;
  const SeriesTotals& totals = shared_->tables_.totals;
  Tables::GrowthAlarm& alarm = shared_->tables_.growth_alarm;
  const bool has_grown =
      totals.live_bytes() > alarm.heap_limit || totals.mapped_bytes() > alarm.mapped_limit;
  const auto callback = has_grown ? std::exchange(alarm.callback, nullptr) : nullptr;
  shared_->is_changing_.store(false, std::memory_order_release);
  shared_->lock_.Release();
  holds_tables = false;
  if (callback != nullptr) callback();
}

bool SharedTables::RestartAfterFork() {
  const bool is_whole = !is_changing_.exchange(false);
  lock_.ResetAfterFork();
  tables_.growth_alarm = {};
  if (!is_whole) {
    tables_.blocks.Abandon();
    tables_.pooled.Abandon();
    tables_.ranges.Abandon();
  }
  tables_.totals.RestartAfterFork(is_whole);
  tables_.ages.RestartAfterFork(clock::Now());
  return is_whole;
}

}  // namespace seep
