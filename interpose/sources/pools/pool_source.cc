#include "interpose/sources/pools/pool_source.h"

#include <pthread.h>

#include <algorithm>

#include "interpose/base/clock.h"

namespace seep {

void PoolSource::Remove(Tables& tables, uintptr_t address) {
  const std::optional<Block> block = tables.pooled.Remove(address);
  if (!block) return;
  const Weight weight = Weigh(block->size, block->interval);
  live_bytes_ -= weight.amount;
  tables.totals.SubtractObjects(block->series, weight);
  tables.ages.AdjustLive(block->series, block->birth, AgeTable::Change::Of(weight, -1), false);
  tables.ages.CountLifetime(block->series, block->birth, collector_.BirthTime(),
                            AgeTable::Change::Of(weight));
}

// The collector may free the chunk of an abandoned block, and its address is then used again.
void PoolSource::Vacate(Tables& tables, uintptr_t address) {
  const PoolEntry* found = tables.pooled.Find(address);
  if (found != nullptr && found->is_abandoned) {
    const PoolEntry entry = *found;
    last_spare_key_ += uintptr_t{1} << PoolBlocks::Table::kGranuleBits;
    if (tables.pooled.Insert(entry.pool, last_spare_key_, entry.block)) {
      tables.pooled.Find(last_spare_key_)->is_abandoned = true;
      tables.pooled.Remove(address);
    }
  }
  Remove(tables, address);
}

void PoolSource::Take(const PoolSample& sample) {
  const uint64_t start = clock::Now();
  const uint32_t entry =
      collector_.texts.Intern(format::TextKind::kEntryPoint, {sample.entry, sample.entry_suffix});
  SampleStack stack(collector_.frame_buffers, format::Frame::Named(entry), SampleStack::kInCall);
  if (sample.own_java_frames > 0) stack.SkipToJava(sample.own_java_frames);
  const uint64_t hash = StackTable::Hash(stack.frames());
  const uint32_t thread = collector_.thread_names.Current();

  const auto tables = collector_.tables.Lock();
  if (!tables) return;
  Vacate(*tables, sample.address);
  const Block block{
      .size = std::min<uint64_t>(sample.size, Block::kLargest),
      .series = tables->SeriesFor(stack.frames(), hash, thread, format::Resource::kPool),
      .interval = sample.interval,
      .birth = tables->ages.Now(start)};
  if (tables->pooled.Insert(sample.pool, sample.address, block)) {
    const Weight weight = Weigh(block.size, block.interval);
    live_bytes_ += weight.amount;
    tables->totals.AddObjects(block.series, weight);
    tables->ages.AdjustLive(block.series, block.birth, AgeTable::Change::Of(weight), false);
  } else {
    ++lost_samples_;
  }
  heap_.AccountForPool(*tables, start, live_bytes_);
}

void PoolSource::Return(std::optional<uintptr_t> pool, uintptr_t address) {
  const auto tables = collector_.tables.Lock();
  const PoolEntry* entry = tables ? tables->pooled.Find(address) : nullptr;
  if (entry != nullptr && entry->pool == pool.value_or(entry->pool)) Remove(*tables, address);
}

// The lock is given up between blocks, since a pool may have very many.
void PoolSource::Reset(uintptr_t pool) {
  for (;;) {
    const auto tables = collector_.tables.Lock();
    const uintptr_t address = tables ? tables->pooled.AnyOf(pool) : 0;
    if (address == 0) return;
    Remove(*tables, address);
  }
}

void PoolSource::Abandon(uintptr_t address) {
  const auto tables = collector_.tables.Lock();
  if (PoolEntry* entry = tables ? tables->pooled.Find(address) : nullptr)
    entry->is_abandoned = true;
}

void PoolSource::ThreadEnded() {
  if (pool_blocks.MayHold(pthread_self())) Reset(pthread_self());
}

void PoolSource::ChildAfterFork(bool) {
  lost_samples_ = 0;
  if (pool_blocks.is_empty()) live_bytes_ = 0;
}

}  // namespace seep
