// Every allocator function that seep hooks. All else about them is generated from this list.
#pragma once

#include <cstddef>
#include <cstdint>

// X(Name, symbol, label in reports, result, (parameters), (arguments), pattern, bytes asked for)
// The patterns are in hook_patterns.h. std::align_val_t is passed as a size_t, and a reference to
// std::nothrow_t as a pointer.
// clang-format off
#define SEEP_C_HOOKS(X) \
  X(Malloc, "malloc", "malloc", void*, (size_t n), (n), AllocateDirectly, n) \
  X(Calloc, "calloc", "calloc", void*, (size_t k, size_t n), (k, n), Allocate, Product(k, n)) \
  X(AlignedAlloc, "aligned_alloc", "aligned_alloc", void*, (size_t a, size_t n), (a, n), Allocate, n) \
  X(Memalign, "memalign", "memalign", void*, (size_t a, size_t n), (a, n), Allocate, n) \
  X(Valloc, "valloc", "valloc", void*, (size_t n), (n), Allocate, n) \
  X(Pvalloc, "pvalloc", "pvalloc", void*, (size_t n), (n), Allocate, n) \
  X(PosixMemalign, "posix_memalign", "posix_memalign", int, (void** p, size_t a, size_t n), (p, a, n), Allocate, n) \
  X(Realloc, "realloc", "realloc", void*, (void* p, size_t n), (p, n), Resize, n) \
  X(Reallocarray, "reallocarray", "reallocarray", void*, (void* p, size_t k, size_t n), (p, k, n), Resize, Product(k, n)) \
  X(Free, "free", "free", void, (void* p), (p), Release, 0) \
  X(Cfree, "cfree", "cfree", void, (void* p), (p), Release, 0) \
  X(FreeSized, "free_sized", "free_sized", void, (void* p, size_t n), (p, n), Release, 0) \
  X(FreeAlignedSized, "free_aligned_sized", "free_aligned_sized", void, (void* p, size_t a, size_t n), (p, a, n), Release, 0)

#define SEEP_JEMALLOC_HOOKS(X) \
  X(Mallocx, "mallocx", "mallocx", void*, (size_t n, int f), (n, f), Allocate, n) \
  X(Rallocx, "rallocx", "rallocx", void*, (void* p, size_t n, int f), (p, n, f), Resize, n) \
  X(Xallocx, "xallocx", "xallocx", size_t, (void* p, size_t n, size_t x, int f), (p, n, x, f), Resize, n) \
  X(Dallocx, "dallocx", "dallocx", void, (void* p, int f), (p, f), Release, 0) \
  X(Sdallocx, "sdallocx", "sdallocx", void, (void* p, size_t n, int f), (p, n, f), Release, 0)

#define SEEP_NEW_HOOKS(X, Name, prefix, label) \
  X(Name, prefix, label, void*, (size_t n), (n), Allocate, n) \
  X(Name##Nothrow, prefix "RKSt9nothrow_t", label, void*, (size_t n, const void* t), (n, t), Allocate, n) \
  X(Name##Aligned, prefix "St11align_val_t", label, void*, (size_t n, size_t a), (n, a), Allocate, n) \
  X(Name##AlignedNothrow, prefix "St11align_val_tRKSt9nothrow_t", label, void*, (size_t n, size_t a, const void* t), (n, a, t), Allocate, n)

#define SEEP_DELETE_HOOKS(X, Name, prefix, label) \
  X(Name, prefix, label, void, (void* p), (p), Release, 0) \
  X(Name##Nothrow, prefix "RKSt9nothrow_t", label, void, (void* p, const void* t), (p, t), Release, 0) \
  X(Name##Aligned, prefix "St11align_val_t", label, void, (void* p, size_t a), (p, a), Release, 0) \
  X(Name##AlignedNothrow, prefix "St11align_val_tRKSt9nothrow_t", label, void, (void* p, size_t a, const void* t), (p, a, t), Release, 0) \
  X(Name##Sized, prefix "m", label, void, (void* p, size_t n), (p, n), Release, 0) \
  X(Name##SizedAligned, prefix "mSt11align_val_t", label, void, (void* p, size_t n, size_t a), (p, n, a), Release, 0)

#define SEEP_OPERATOR_HOOKS(X) \
  SEEP_NEW_HOOKS(X, New, "_Znwm", "operator new") \
  SEEP_NEW_HOOKS(X, NewArray, "_Znam", "operator new[]") \
  SEEP_DELETE_HOOKS(X, Delete, "_ZdlPv", "operator delete") \
  SEEP_DELETE_HOOKS(X, DeleteArray, "_ZdaPv", "operator delete[]")

#define SEEP_HOOKS(X) SEEP_C_HOOKS(X) SEEP_JEMALLOC_HOOKS(X) SEEP_OPERATOR_HOOKS(X)
// clang-format on

namespace seep {

enum class Hook : uint32_t {
#define SEEP_ENUMERATE(Name, ...) k##Name,
  SEEP_HOOKS(SEEP_ENUMERATE)
#undef SEEP_ENUMERATE
      kCount
};

inline constexpr size_t kHookCount = static_cast<size_t>(Hook::kCount);

constexpr bool IsOperator(Hook hook) { return hook >= Hook::kNew; }

struct HookInfo {
  const char* symbol;

  void* address;  // of seep's function
};

HookInfo Describe(Hook hook);

}  // namespace seep
