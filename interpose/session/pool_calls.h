// What every kind of pool calls as its blocks come and go. Any thread may call these, with or
// without a recording. They keep errno, and write nothing shared unless the block is sampled.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "interpose/agent_api/agent_api.h"

namespace seep::pool_calls {

// Counts a block towards the next sample. Returns the interval if it is to be one. Decide that
// before the pool runs, or after it: a chunk that it allocates moves the countdown too.
std::optional<uint32_t> Draw(size_t size);
void Record(const PoolSample& sample);

// Does both for a block that has just been taken, and ignores the sample's interval. Whatever had
// that address before has been returned, whether or not that was seen.
void Take(const PoolSample& block);

// Without a pool, the block is taken from any.
void Return(std::optional<uintptr_t> pool, uintptr_t address);
void Reset(uintptr_t pool);

}  // namespace seep::pool_calls
