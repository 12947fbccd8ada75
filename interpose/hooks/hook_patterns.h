// The few shapes that all hooks take. Each has an inline path for unsampled blocks, which writes
// nothing shared, and an outlined one for the rest.
//
// One allocator function may call another through its hook: reallocarray calls realloc, jemalloc's
// aligned new calls aligned_alloc. The block must count once, yet no flag can be held across the
// call, since `new` may throw and the guest has no means to catch. So on the unsampled path the
// outer hook lends the inner one enough countdown to pass, and on the sampled path it leaves the
// block to the inner one if that has run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "interpose/collect/sampler.h"
#include "interpose/collect/tables.h"
#include "interpose/hooks/forwarding.h"
#include "interpose/hooks/slow_paths.h"

namespace seep {

inline size_t Product(size_t count, size_t size) {
  size_t product = 0;
  return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

template <Hook kHook, auto kNext>
struct Pattern {
  // Covers an inner call that rounds the size up to its alignment.
  static constexpr uint64_t kLoan = 64 << 10;

  // For malloc, which calls no other hook, and so can be reached by a jump.
  [[gnu::always_inline]] static void* AllocateDirectly(size_t bytes, size_t size) {
    const uint64_t countdown = thread_sampler.countdown;
    if (bytes >= countdown) [[unlikely]] {
      return AllocateSampled(bytes, size);
    }
    thread_sampler.countdown = countdown - bytes;
    return (next.*kNext)(size);
  }

  template <typename... Args>
  [[gnu::always_inline]] static auto Allocate(size_t bytes, Args... args) {
    if (bytes >= thread_sampler.countdown) [[unlikely]] {
      return AllocateSampled(bytes, args...);
    }
    return ForwardUnsampled(bytes, args...);
  }

  template <typename... Args>
  [[gnu::always_inline]] static auto Resize(size_t bytes, void* old, Args... args) {
    if (bytes >= thread_sampler.countdown || MayBeSampled(old)) [[unlikely]] {
      return ResizeSampled(bytes, old, args...);
    }
    return ForwardUnsampled(bytes, old, args...);
  }

  template <typename... Args>
  [[gnu::always_inline]] static void Release(size_t, void* block, Args... args) {
    if (MayBeSampled(block)) [[unlikely]] {
      return ReleaseSampled(block, args...);
    }
    return (next.*kNext)(block, args...);
  }

 private:
  [[gnu::always_inline]] static bool MayBeSampled(void* block) {
    return live_blocks.MayContain(reinterpret_cast<uintptr_t>(block));
  }

  template <typename... Args>
  [[gnu::always_inline]] static auto ForwardUnsampled(size_t bytes, Args... args) {
    const uint64_t countdown = thread_sampler.countdown;
    thread_sampler.countdown = countdown + kLoan;
    const auto result = (next.*kNext)(args...);
    thread_sampler.countdown = countdown - bytes;
    return result;
  }

  template <typename Result, typename First, typename... Rest>
  static void* BlockFrom(Result result, size_t bytes, First first, Rest...) {
    if constexpr (kHook == Hook::kPosixMemalign) {
      return result == 0 ? *first : nullptr;
    } else if constexpr (kHook == Hook::kXallocx) {
      return result >= bytes ? first : nullptr;
    } else {
      return result;
    }
  }

  template <typename... Args>
  [[gnu::noinline]] static auto AllocateSampled(size_t bytes, Args... args) {
    const uint32_t expiries = thread_sampler.expiries;
    const auto result = (next.*kNext)(args...);
    if (thread_sampler.expiries == expiries) {
      const bool recordable = !IsOperator(kHook) || !bindings.operators_shadowed;
      void* block = recordable ? BlockFrom(result, bytes, args...) : nullptr;
      slow_paths::CountdownExpired(static_cast<uint32_t>(kHook), block, bytes);
    }
    return result;
  }

  template <typename... Args>
  [[gnu::noinline]] static auto ResizeSampled(size_t bytes, void* old, Args... args) {
    const auto replaced = slow_paths::BeginResize(old);
    const bool expired = bytes >= thread_sampler.countdown;
    const uint32_t expiries = thread_sampler.expiries;
    const auto result =
        expired ? (next.*kNext)(old, args...) : ForwardUnsampled(bytes, old, args...);
    void* block = BlockFrom(result, bytes, old);
    const bool failed = block == nullptr && bytes != 0;  // resizing to nothing frees
    const bool ours = expired && thread_sampler.expiries == expiries;
    if (ours) {
      slow_paths::CountdownExpired(static_cast<uint32_t>(kHook), block, bytes,
                                   block != nullptr ? replaced : std::nullopt);
    }
    if (replaced && failed) {
      slow_paths::CancelResize(old, *replaced);
    } else if (replaced && (!ours || block == nullptr)) {
      slow_paths::FinishResize(*replaced);
    }
    return result;
  }

  template <typename... Args>
  [[gnu::noinline]] static void ReleaseSampled(void* block, Args... args) {
    slow_paths::Free(block);
    return (next.*kNext)(block, args...);
  }
};

}  // namespace seep
