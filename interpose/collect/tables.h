// The tables that the sources fill, and the one lock that guards them. The lock is held for a few
// table operations, never while unwinding or writing.
#pragma once

#include <atomic>
#include <span>

#include "interpose/base/lock.h"
#include "interpose/collect/age_table.h"
#include "interpose/collect/live_blocks.h"
#include "interpose/collect/mapped_ranges.h"
#include "interpose/collect/pool_blocks.h"
#include "interpose/collect/series_totals.h"
#include "interpose/collect/stack_table.h"
#include "interpose/collect/unmap_log.h"

namespace seep {

// Every free reads this table's filter, so it has a fixed address. In all else it is one of the
// session's tables: it is changed under their lock, and cleared when the session is released.
extern constinit LiveBlocks live_blocks [[gnu::visibility("hidden")]];
// The same holds for this one, and every return of a block to a pool.
extern constinit PoolBlocks pool_blocks [[gnu::visibility("hidden")]];

struct Tables {
  // `callback` is called once, when either total passes its limit. It must be safe inside malloc.
  struct GrowthAlarm {
    uint64_t heap_limit = 0;
    uint64_t mapped_limit = 0;
    void (*callback)() = nullptr;
  };

  // Finds or adds the series of a stack. Stacks that find no room share one series for each
  // resource. `address` is that of a new block, which is not yet among the live ones.
  uint32_t SeriesFor(std::span<const format::Frame> leaf_first, uint64_t hash, uint32_t thread,
                     format::Resource resource, uintptr_t address = 0);

  GrowthAlarm growth_alarm;
  LiveBlocks& blocks = live_blocks;
  PoolBlocks& pooled = pool_blocks;
  StackTable stacks;
  SeriesTotals totals;
  AgeTable ages;
  MappedRanges ranges{totals, ages};
  UnmapLog unmaps;
};

class SharedTables {
 public:
  // Holds the lock until the end of the scope. Test it before use: it fails if the lock is stuck,
  // and in a signal handler that has interrupted the holder.
  class [[nodiscard]] Locked {
   public:
    Locked(SharedTables& shared, bool changes_memory);
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked();

    explicit operator bool() const { return shared_ != nullptr; }
    Tables& operator*() const { return shared_->tables_; }
    Tables* operator->() const { return &shared_->tables_; }

   private:
    SharedTables* shared_ = nullptr;
  };

  Locked Lock() { return {*this, true}; }
  // The same for a caller that changes no live block and no range. A child that is forked meanwhile
  // can then keep those.
  Locked LockToRead() { return {*this, false}; }

  // Gives access without the lock, for the members that say that any thread may call them.
  const Tables& unlocked() const { return tables_; }

  // Returns whether the parent's blocks and ranges could be kept.
  bool RestartAfterFork();

 private:
  seep::Lock lock_;
  std::atomic<bool> is_changing_{false};  // read by a forked child
  Tables tables_;
};

}  // namespace seep
