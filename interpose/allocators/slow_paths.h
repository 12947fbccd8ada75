// What the allocator's hooks do with a block that may be sampled. Any thread may call these, also
// before seep's constructor has run. They keep errno, and never call the allocator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "interpose/collect/live_blocks.h"

namespace seep::slow_paths {

// A sampled block that is being resized. Its recording may end, and another begin, meanwhile.
struct ResizedBlock {
  Block block;
  uint32_t generation;
};

// sources/heap/heap_source.h explains these.
void CountdownExpired(uint32_t entry_point, void* address, size_t size,
                      const std::optional<ResizedBlock>& replaced = std::nullopt);
void Free(void* address);
std::optional<ResizedBlock> BeginResize(void* address);
void FinishResize(const ResizedBlock& resized);
void CancelResize(void* address, const ResizedBlock& resized);

}  // namespace seep::slow_paths
