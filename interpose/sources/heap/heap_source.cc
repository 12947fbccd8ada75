#include "interpose/sources/heap/heap_source.h"

#include <algorithm>

#include "interpose/base/clock.h"
#include "interpose/base/hash.h"
#include "interpose/collect/sampler.h"
#include "interpose/sources/heap/thinning.h"

namespace seep {
namespace {

void Subtract(Tables& tables, const std::optional<Block>& block) {
  if (!block) return;
  const Weight weight = Weigh(block->size, block->interval);
  tables.totals.Subtract(block->series, weight);
  tables.ages.AdjustLive(block->series, block->birth, AgeTable::Change::Of(weight, -1), true);
  tables.ages.CountLifetime(block->series, block->birth, tables.ages.Now(clock::Now()),
                            AgeTable::Change::Of(weight));
}

}  // namespace

void HeapSource::Configure() {
  const SamplingSettings& settings = collector_.sampling;
  if (settings.interval) controller_.Fix(static_cast<uint32_t>(*settings.interval));
  next_seed_ = Mix(0, settings.seed.value_or(clock::Now()));
  collector_.events.NoteSource(format::EventSet::Of(format::Event::kMemory));
}

void HeapSource::Notify() const {
  if (const auto observer = observer_.load(std::memory_order_acquire)) observer();
}

// The pools' table has room for about a quarter as many samples as the heap's.
void HeapSource::Account(const Tables& tables, uint64_t start) {
  controller_.Account(start, clock::Now(), std::max(tables.totals.live_bytes(), 4 * pooled_bytes_));
}

void HeapSource::AccountForPool(const Tables& tables, uint64_t start, uint64_t pooled_bytes) {
  pooled_bytes_ = pooled_bytes;
  Account(tables, start);
}

bool HeapSource::Insert(Tables& tables, uintptr_t address, const Block& block) {
  if (tables.blocks.Insert(address, block)) return true;
  if (tables.blocks.size() == 0) return false;
  controller_.LimitSamples(tables.blocks.size());
  Thin(tables.blocks, tables.totals, tables.ages, thread_sampler);
  has_thinned_ = true;
  return tables.blocks.Insert(address, block);
}

// It is not inlined, so that its frame is not on the host's stack while that is being walked.
[[gnu::noinline]] void HeapSource::Record(const CallContext& call, uint64_t start,
                                          uintptr_t address, Block block, const Block* replaced) {
  const Weight weight = Weigh(block.size, block.interval);
  if (const auto tables = collector_.tables.Lock()) {
    if (replaced != nullptr) Subtract(*tables, *replaced);
    // If the address is still in the table, its free went around the hooks.
    Subtract(*tables, tables->blocks.Remove(address));
    block.series = call.SeriesIn(*tables, format::Resource::kMalloc, address);
    block.birth = tables->ages.Now(start);
    if (Insert(*tables, address, block)) {
      tables->totals.Add(block.series, weight, start);
      tables->ages.AdjustLive(block.series, block.birth, AgeTable::Change::Of(weight), true);
    } else {
      ++lost_samples_;
    }
    Account(*tables, start);
  }
}

void HeapSource::Draw() const {
  const uint32_t interval = controller_.interval();
  thread_sampler.Draw(interval, collector_.sampling.interval
                                    ? UINT64_MAX
                                    : IntervalController::LongestCountdown(interval));
}

// Returns whether the block is sampled. If not, the thread's countdown is ready for the next.
[[gnu::noinline]] bool HeapSource::IsSampled(size_t size) {
  // A thread's first allocation always takes the slow path, since it has no countdown yet.
  if (!thread_sampler.seeded()) {
    thread_sampler.Seed(next_seed_++);
    Draw();
    if (size < thread_sampler.countdown) {
      thread_sampler.countdown -= size;
      return false;
    }
  }
  if (thread_sampler.HasMark(size)) return true;
  // Time pays the debt off also while there are no samples. Once for each tick will do.
  if (has_ticked_.load(std::memory_order_relaxed) && has_ticked_.exchange(false)) {
    if (const auto tables = collector_.tables.Lock()) Account(*tables, clock::Now());
  }
  Draw();
  return false;
}

void HeapSource::CountdownExpired(uint32_t entry_point, uintptr_t address, size_t size,
                                  const Block* replaced) {
  if (!IsSampled(size)) {
    if (replaced != nullptr) FinishResize(*replaced);
    return;
  }
  if (address != 0) {
    const uint64_t start = clock::Now();
    Record(CallContext(collector_, entry_point & ~kOtherHeap, CallContext::kSample), start, address,
           {.size = std::min<uint64_t>(size, Block::kLargest),
            .is_in_other_heap = entry_point / kOtherHeap,
            .interval = thread_sampler.interval},
           replaced);
    Notify();
  }
  Draw();
}

std::optional<uint32_t> HeapSource::DrawForPool(size_t size) {
  if (!IsSampled(size)) return std::nullopt;
  const uint32_t interval = thread_sampler.interval;
  Draw();
  return interval;
}

void HeapSource::Free(uintptr_t address) {
  if (const auto tables = collector_.tables.Lock())
    Subtract(*tables, tables->blocks.Remove(address));
  Notify();
}

std::optional<Block> HeapSource::BeginResize(uintptr_t address) {
  const auto tables = collector_.tables.Lock();
  return tables ? tables->blocks.Remove(address) : std::nullopt;
}

void HeapSource::FinishResize(const Block& block) {
  if (const auto tables = collector_.tables.Lock()) Subtract(*tables, block);
}

void HeapSource::CancelResize(uintptr_t address, const Block& block) {
  const auto tables = collector_.tables.Lock();
  if (tables && !Insert(*tables, address, block)) {
    Subtract(*tables, block);
    ++lost_samples_;
  }
}

void HeapSource::SampleEverything(bool is_wanted) {
  const auto tables = collector_.tables.Lock();
  if (!tables || collector_.sampling.interval) return;
  is_wanted ? controller_.Fix(0) : controller_.Adapt();
  if (is_wanted && !collector_.sampling.max_memory) {
    arena::SetBudget(SamplingSettings::kMemoryForDetail);
  }
  thread_sampler.countdown = thread_sampler.random_state = 0;
}

void HeapSource::BeforeTick(Gauges& gauges) {
  has_ticked_ = true;
  gauges.interval = controller_.interval();
  gauges.lost_samples += lost_samples_;
  if (!has_thinned_) return;
  collector_.Warn(
      {"thinned:The table of live samples filled up, so seep kept only a random part of them. "
       "Sizes stay unbiased, but their errors are wider. --max-memory gives it more room."});
}

// Without a new seed, all children of one parent would sample the same allocations. A server forks
// just after its start-up, whose cost must not make its workers' interval coarse.
void HeapSource::ChildAfterFork(bool) {
  next_seed_ = Mix(Mix(next_seed_, thread_sampler.random_state), clock::Now());
  thread_sampler = {};
  lost_samples_ = 0;
  controller_.ForgetDebt();
}

}  // namespace seep
