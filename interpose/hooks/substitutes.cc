#include "interpose/hooks/substitutes.h"

#include <malloc.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "interpose/base/dynamic_section.h"
#include "interpose/hooks/forwarding.h"

namespace seep {
namespace {

// Ignores whatever further arguments its callers pass.
void Free(void* block) { next.Free(block); }

void* AlignedAlloc(size_t alignment, size_t size) { return next.Memalign(alignment, size); }

void* Reallocarray(void* block, size_t count, size_t size) {
  size_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes)) return next.Realloc(block, bytes);
  errno = ENOMEM;
  return nullptr;
}

// Out of memory: only the real operator knows the new-handler, and how to throw.
template <typename... Args>
[[gnu::cold, gnu::noinline]] void* RetryInRuntime(Hook hook, Args... args) {
  void* real = FindForeignDefinition(Describe(hook).symbol);
  return real == nullptr ? nullptr : reinterpret_cast<void* (*)(Args...)>(real)(args...);
}

template <Hook kHook, typename... Tag>
void* New(size_t size, Tag... nothrow) {
  void* block = next.Malloc(std::max<size_t>(size, 1));
  return block != nullptr ? block : RetryInRuntime(kHook, size, nothrow...);
}

template <Hook kHook, typename... Tag>
void* AlignedNew(size_t size, size_t alignment, Tag... nothrow) {
  // aligned_alloc wants a multiple of the alignment.
  const size_t unit = std::max(alignment, sizeof(void*));
  const size_t rounded = (std::max<size_t>(size, 1) + unit - 1) & ~(unit - 1);
  void* block = rounded >= size ? next.AlignedAlloc(unit, rounded) : nullptr;
  return block != nullptr ? block : RetryInRuntime(kHook, size, alignment, nothrow...);
}

constexpr int kAlignmentBits = 0x3f;
constexpr int kZero = 0x40;

size_t UsableSize(void* block) { return malloc_usable_size(block); }

void* Mallocx(size_t size, int flags) {
  const size_t alignment = std::max(size_t{1} << (flags & kAlignmentBits), sizeof(void*));
  void* block = next.Memalign(alignment, size);
  if (block != nullptr && (flags & kZero) != 0) std::memset(block, 0, UsableSize(block));
  return block;
}

void* Rallocx(void* old, size_t size, int flags) {
  void* block = Mallocx(size, flags);
  if (block == nullptr) return nullptr;
  std::memcpy(block, old, std::min(size, UsableSize(old)));
  next.Free(old);
  return block;
}

size_t Xallocx(void* block, size_t, size_t, int) { return UsableSize(block); }

template <typename Function>
void* Erased(Function* function) {
  return reinterpret_cast<void*>(function);
}

}  // namespace

void* SubstituteFor(Hook hook) {
  using enum Hook;
  using Nothrow = const void*;
  switch (hook) {
    case kMalloc:
    case kCalloc:
    case kMemalign:
    case kValloc:
    case kPvalloc:
    case kPosixMemalign:
    case kRealloc:
    case kFree:
      return nullptr;
    case kAlignedAlloc:
      return Erased(AlignedAlloc);
    case kReallocarray:
      return Erased(Reallocarray);
    case kMallocx:
      return Erased(Mallocx);
    case kRallocx:
      return Erased(Rallocx);
    case kXallocx:
      return Erased(Xallocx);
    case kNew:
    case kNewArray:
      return Erased(New<kNew>);
    case kNewNothrow:
    case kNewArrayNothrow:
      return Erased(New<kNewNothrow, Nothrow>);
    case kNewAligned:
    case kNewArrayAligned:
      return Erased(AlignedNew<kNewAligned>);
    case kNewAlignedNothrow:
    case kNewArrayAlignedNothrow:
      return Erased(AlignedNew<kNewAlignedNothrow, Nothrow>);
    default:
      return Erased(Free);
  }
}

}  // namespace seep
