// The slow paths of the hooks, and the tables that they fill.
//
// Any thread may call these, also before seep's constructor has run. They keep errno and never call
// the host's allocator. One lock guards the live blocks, the stack table and the tally. It is held
// for a few table operations, never while unwinding or writing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "interpose/base/lock.h"
#include "interpose/core/live_blocks.h"
#include "interpose/core/stack_table.h"
#include "interpose/core/tally.h"

namespace seep::recorder {

extern constinit LiveBlocks live_blocks [[gnu::visibility("hidden")]];

// Call after an allocation whose size reached the thread's countdown. `address` is null if it
// failed. `replaced` is a block from Withdraw() that ends at the same moment.
void CountdownExpired(uint32_t entry_point, void* address, size_t size,
                      const std::optional<Block>& replaced = std::nullopt);

// Call before the real free: after it, another thread may already have been given the address.
void Release(void* address);

// Resizing takes two steps for the same reason. The block stays in the totals in between, so that
// no tick sees a growing buffer vanish. Follow with CountdownExpired(), Settle() or Reinstate().
std::optional<Block> Withdraw(void* address);
void Settle(const Block& block);
void Reinstate(void* address, const Block& block);

// Reads the interval from the environment. Happens by itself at the first allocation, which may be
// in a constructor that runs before seep's. Returns whether samples are being recorded.
bool Start();
void Stop();

// Returns whether the parent's live blocks could be kept.
bool RestartAfterFork();

// `ring` is called, once, when live bytes pass the limit. It must be safe inside malloc.
void WatchGrowth(uint64_t limit, void (*ring)());

void SetLoad(double cpus);
uint32_t Interval();
uint64_t LostSamples();
const StackTable& Stacks();

class TallyAccess {
 public:
  TallyAccess();

  // Null if the lock is stuck.
  Tally* get() const;

 private:
  Holding holding_;
};

}  // namespace seep::recorder
