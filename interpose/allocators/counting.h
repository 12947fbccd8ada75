// How a call that allocates is counted, whichever way it has reached seep.
//
// One allocator function may call another through its hook: reallocarray calls realloc, jemalloc's
// aligned new calls aligned_alloc. The block must count once, yet no flag can be held across the
// call, since `new` may throw and the guest has no means to catch. So on the unsampled path the
// outer hook lends the inner one enough countdown to pass, and on the sampled path it leaves the
// block to the inner one if that has run.
//
// In all of these, call() makes the real call, and block_of(result) gives its block or null.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/allocators/slow_paths.h"
#include "interpose/collect/sampler.h"
#include "interpose/collect/tables.h"

namespace seep::counting {

inline size_t Product(size_t count, size_t size) {
  size_t product = 0;
  return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

[[gnu::always_inline]] inline bool MayBeSampled(void* block) {
  return live_blocks.MayContain(reinterpret_cast<uintptr_t>(block));
}

// Covers an inner call that rounds the size up to its alignment.
inline constexpr uint64_t kLoan = 64 << 10;

template <typename Call>
[[gnu::always_inline]] inline auto ForwardUnsampled(size_t bytes, Call call,
                                                    uint64_t loan = kLoan) {
  const uint64_t countdown = thread_sampler.countdown;
  thread_sampler.countdown = countdown + loan;
  const auto result = call();
  thread_sampler.countdown = countdown - bytes;
  return result;
}

// For a block that exists already.
inline void Count(uint32_t entry_point, void* block, size_t bytes) {
  if (bytes < thread_sampler.countdown) {
    thread_sampler.countdown -= bytes;
  } else {
    slow_paths::CountdownExpired(entry_point, block, bytes);
  }
}

template <typename Call, typename BlockOf>
[[gnu::always_inline]] inline auto AllocateSampled(uint32_t entry_point, size_t bytes, Call call,
                                                   BlockOf block_of) {
  const uint32_t expiries = thread_sampler.expiries;
  const auto result = call();
  if (thread_sampler.expiries == expiries)
    slow_paths::CountdownExpired(entry_point, block_of(result), bytes);
  return result;
}

// Either the old block or the new one may be sampled.
template <typename Call, typename BlockOf>
[[gnu::always_inline]] inline auto ResizeSampled(uint32_t entry_point, size_t bytes, void* old,
                                                 Call call, BlockOf block_of) {
  const auto replaced = slow_paths::BeginResize(old);
  const bool expired = bytes >= thread_sampler.countdown;
  const uint32_t expiries = thread_sampler.expiries;
  const auto result = expired ? call() : ForwardUnsampled(bytes, call);
  void* block = block_of(result);
  const bool failed = block == nullptr && bytes != 0;  // resizing to nothing frees
  const bool ours = expired && thread_sampler.expiries == expiries;
  if (ours) {
    slow_paths::CountdownExpired(entry_point, block, bytes,
                                 block != nullptr ? replaced : std::nullopt);
  }
  if (replaced && failed) {
    slow_paths::CancelResize(old, *replaced);
  } else if (replaced && (!ours || block == nullptr)) {
    slow_paths::FinishResize(*replaced);
  }
  return result;
}

}  // namespace seep::counting
