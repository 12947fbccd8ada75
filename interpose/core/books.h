// The tables that the recorders of blocks, mappings and threads fill, and the one lock that guards
// them. It is held for a few table operations, never while unwinding or writing.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "interpose/base/lock.h"
#include "interpose/core/age_table.h"
#include "interpose/core/live_blocks.h"
#include "interpose/core/mapped_ranges.h"
#include "interpose/core/stack_table.h"
#include "interpose/core/tally.h"

namespace seep::books {

extern constinit LiveBlocks live_blocks [[gnu::visibility("hidden")]];
extern constinit StackTable stacks;
extern constinit Tally tally;
extern constinit AgeTable ages;
extern constinit MappedRanges ranges;

// Holds the lock. It fails if that is stuck, or in a signal handler that interrupted its holder.
class [[nodiscard]] Access {
 public:
  enum Intent { kChange, kRead };

  explicit Access(Intent intent = kChange);
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;
  ~Access();

  explicit operator bool() const { return holds_; }

 private:
  bool holds_ = false;
};

// The caller has access. Stacks that find no room share one series for each resource.
// `address` is that of a new block, which is not yet among the live ones.
uint32_t SeriesFor(std::span<const format::Frame> leaf_first, uint64_t hash, uint32_t thread,
                   format::Resource resource, uintptr_t address = 0);

// `ring` is called, once, when either total passes its limit. It must be safe inside malloc.
void WatchGrowth(uint64_t heap_limit, uint64_t mapped_limit, void (*ring)());

// Counts the recordings. A series from an earlier one means nothing.
uint32_t Generation();

// Empties the books. No other thread may be under a ReentryGuard.
void Forget();

// Returns whether the parent's blocks and ranges could be kept.
bool RestartAfterFork();

}  // namespace seep::books
