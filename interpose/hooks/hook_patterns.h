// The few shapes that the exported hooks take. Each has an inline path for unsampled blocks, which
// writes nothing shared, and an outlined one for the rest.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpose/allocators/counting.h"
#include "interpose/hooks/forwarding.h"

namespace seep {

using counting::MayBeSampled;
using counting::Product;

template <Hook kHook, auto kNext>
struct Pattern {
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
  template <typename... Args>
  [[gnu::always_inline]] static auto ForwardUnsampled(size_t bytes, Args... args) {
    return counting::ForwardUnsampled(bytes, [=] { return (next.*kNext)(args...); });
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
    return counting::AllocateSampled(
        static_cast<uint32_t>(kHook), bytes, [=] { return (next.*kNext)(args...); },
        [=](auto result) {
          const bool recordable = !IsOperator(kHook) || !bindings.operators_shadowed;
          return recordable ? BlockFrom(result, bytes, args...) : nullptr;
        });
  }

  template <typename... Args>
  [[gnu::noinline]] static auto ResizeSampled(size_t bytes, void* old, Args... args) {
    return counting::ResizeSampled(
        static_cast<uint32_t>(kHook), bytes, old, [=] { return (next.*kNext)(old, args...); },
        [=](auto result) { return BlockFrom(result, bytes, old); });
  }

  template <typename... Args>
  [[gnu::noinline]] static void ReleaseSampled(void* block, Args... args) {
    slow_paths::Free(block);
    return (next.*kNext)(block, args...);
  }
};

}  // namespace seep
