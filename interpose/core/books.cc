#include "interpose/core/books.h"

#include <atomic>
#include <memory>
#include <utility>

#include "interpose/base/system.h"

namespace seep::books {

constinit LiveBlocks live_blocks;
constinit StackTable stacks;
constinit Tally tally;
constinit AgeTable ages;
constinit MappedRanges ranges(tally, ages);

namespace {

struct Watch {
  uint64_t heap_limit = 0;
  uint64_t mapped_limit = 0;
  void (*ring)() = nullptr;
};

constinit Lock lock;
constinit Watch watch;
constinit std::atomic<uint32_t> generation{0};
constinit std::atomic<bool> changing{false};  // read by a forked child
constinit thread_local volatile bool has_access = false;

bool IsBlockLive(uintptr_t address) { return live_blocks.Contains(address); }

}  // namespace

Access::Access(Intent intent) {
  if (has_access) return;
  has_access = true;
  holds_ = lock.Acquire();
  has_access = holds_;
  if (holds_ && intent == kChange) changing.store(true, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

Access::~Access() {
  if (!holds_) return;
  const bool has_grown =
      tally.live_bytes() > watch.heap_limit || tally.mapped_bytes() > watch.mapped_limit;
  const auto ring = has_grown ? std::exchange(watch.ring, nullptr) : nullptr;
  changing.store(false, std::memory_order_release);
  lock.Release();
  has_access = false;
  if (ring != nullptr) ring();
}

uint32_t SeriesFor(std::span<const format::Frame> leaf_first, uint64_t hash, uint32_t thread,
                   format::Resource resource, uintptr_t address) {
  const uint32_t series =
      stacks.SeriesFor(leaf_first, hash, thread, resource,
                       {address, resource == format::Resource::kMalloc ? IsBlockLive : nullptr});
  return tally.Cover(series) ? series : StackTable::OverflowSeries(resource);
}

void WatchGrowth(uint64_t heap_limit, uint64_t mapped_limit, void (*ring)()) {
  watch = {heap_limit, mapped_limit, ring};
}

uint32_t Generation() { return generation.load(std::memory_order_relaxed); }

void Forget() {
  ++generation;
  watch = {};
  live_blocks.Forget();
  std::construct_at(&stacks);
  std::construct_at(&tally);
  std::construct_at(&ages);
  std::construct_at(&ranges, tally, ages);
}

bool RestartAfterFork() {
  const bool whole = !changing.exchange(false);
  lock.ResetAfterFork();
  watch = {};
  if (!whole) {
    live_blocks.Abandon();
    ranges.Abandon();
  }
  tally.RestartAfterFork(whole);
  ages.RestartAfterFork(MonotonicNanos());
  return whole;
}

}  // namespace seep::books
