// The functions of each allocator that hand out or take back blocks. This file holds only data.
#pragma once

#include <array>

#include "interpose/allocators/hook_list.h"

namespace seep {

// The texts are arrays, since each pointer would cost every process a relocation at its start.
struct AllocatorFunction {
  char name[48];  // NOLINT(modernize-avoid-c-arrays)
  // A letter for each argument:
  //   n  the size        p  a block that is freed, or resized if there is a size
  //   k  its multiplier  o  where the new block is stored, if the function returns 0
  //   .  any other       b  a buffer that is used in place of a new block, unless it is null
  // A function with neither size nor block returns a new text.
  char arguments[6];         // NOLINT(modernize-avoid-c-arrays)
  Hook label = Hook::kFree;  // what reports call it
  // It calls no other function of these tables, so it can be left to run by itself.
  bool is_leaf = false;
};

// clang-format off
inline constexpr auto kStandardFunctions = std::to_array<AllocatorFunction>({
    {"malloc", "n", Hook::kMalloc, true},
    {"calloc", "kn", Hook::kCalloc},
    {"realloc", "pn", Hook::kRealloc},
    {"posix_memalign", "o.n", Hook::kPosixMemalign},
    {"aligned_alloc", ".n", Hook::kAlignedAlloc},
    {"memalign", ".n", Hook::kMemalign},
    {"valloc", "n", Hook::kValloc},
    {"pvalloc", "n", Hook::kPvalloc},
    {"free", "p"},
});

// musl's other functions call these.
inline constexpr auto kMuslFunctions = std::to_array<AllocatorFunction>({
    {"malloc", "n", Hook::kMalloc, true},
    {"realloc", "pn", Hook::kRealloc},
    {"aligned_alloc", ".n", Hook::kAlignedAlloc},
    {"free", "p"},
});

// glibc has some of these too, but there they only call the ones above.
inline constexpr auto kReplaceableFunctions = std::to_array<AllocatorFunction>({
    {"reallocarray", "pkn", Hook::kReallocarray},
    {"reallocf", "pn", Hook::kRealloc},
    {"strdup", ".", Hook::kMalloc},
    {"strndup", "..", Hook::kMalloc},
    {"realpath", ".b", Hook::kMalloc},
    {"cfree", "p"},
    {"free_sized", "p."},
    {"free_aligned_sized", "p.."},
    {"sdallocx", "p.."},
});

inline constexpr auto kJemallocFunctions = std::to_array<AllocatorFunction>({
    {"mallocx", "n.", Hook::kMallocx, true},
    {"rallocx", "pn.", Hook::kRallocx},
    {"xallocx", "pn..", Hook::kXallocx},
    {"dallocx", "p."},
    // Redis adds these to its copy.
    {"malloc_with_usize", "n.", Hook::kMalloc},
    {"calloc_with_usize", "kn.", Hook::kCalloc},
    {"realloc_with_usize", "pn..", Hook::kRealloc},
    {"free_with_usize", "p."},
});

// These follow "tc_". The operators are the same functions under other names.
inline constexpr auto kTcmallocFunctions = std::to_array<AllocatorFunction>({
    {"malloc_skip_new_handler", "n", Hook::kMalloc},
    {"new", "n", Hook::kNew, true},
    {"newarray", "n", Hook::kNewArray, true},
    {"new_nothrow", "n.", Hook::kNew},
    {"newarray_nothrow", "n.", Hook::kNewArray},
    {"new_aligned", "n.", Hook::kNew},
    {"newarray_aligned", "n.", Hook::kNewArray},
    {"new_aligned_nothrow", "n..", Hook::kNew},
    {"newarray_aligned_nothrow", "n..", Hook::kNewArray},
    {"delete", "p"},
    {"deletearray", "p"},
    {"delete_sized", "p."},
    {"deletearray_sized", "p."},
    {"delete_nothrow", "p."},
    {"deletearray_nothrow", "p."},
    {"delete_aligned", "p."},
    {"deletearray_aligned", "p."},
    {"delete_sized_aligned", "p.."},
    {"deletearray_sized_aligned", "p.."},
    {"delete_aligned_nothrow", "p.."},
    {"deletearray_aligned_nothrow", "p.."},
});

// Google's later tcmalloc has these beside the standard names.
inline constexpr auto kGoogleTcmallocFunctions = std::to_array<AllocatorFunction>({
    {"TCMallocInternalMalloc", "n", Hook::kMalloc, true},
    {"TCMallocInternalNew", "n", Hook::kNew, true},
    {"_Znwm12__hot_cold_t", "n.", Hook::kNew},
    {"_Znam12__hot_cold_t", "n.", Hook::kNewArray},
    {"__size_returning_new", "n", Hook::kNew},
    {"__size_returning_new_aligned", "n.", Hook::kNew},
    {"__size_returning_new_hot_cold", "n.", Hook::kNew},
    {"__size_returning_new_aligned_hot_cold", "n..", Hook::kNew},
    {"tcmalloc_size_returning_operator_new", "n", Hook::kNew},
    {"tcmalloc_size_returning_operator_new_nothrow", "n", Hook::kNew},
    {"alloc_at_least", "n", Hook::kMalloc},
    {"aligned_alloc_at_least", ".n", Hook::kAlignedAlloc},
});

// These follow "mi_". Those of explicit heaps are left out: mi_heap_destroy frees their blocks with
// no call for each, so they would all seem to leak.
inline constexpr auto kMimallocFunctions = std::to_array<AllocatorFunction>({
    {"zalloc", "n", Hook::kCalloc},
    {"mallocn", "kn", Hook::kMalloc},
    {"malloc_small", "n", Hook::kMalloc},
    {"zalloc_small", "n", Hook::kCalloc},
    {"malloc_aligned", "n.", Hook::kMemalign},
    {"zalloc_aligned", "n.", Hook::kMemalign},
    {"calloc_aligned", "kn.", Hook::kMemalign},
    {"malloc_aligned_at", "n..", Hook::kMemalign},
    {"zalloc_aligned_at", "n..", Hook::kMemalign},
    {"calloc_aligned_at", "kn..", Hook::kMemalign},
    {"expand", "pn", Hook::kRealloc},
    {"reallocn", "pkn", Hook::kRealloc},
    {"rezalloc", "pn", Hook::kRealloc},
    {"recalloc", "pkn", Hook::kRealloc},
    {"realloc_aligned", "pn.", Hook::kRealloc},
    {"rezalloc_aligned", "pn.", Hook::kRealloc},
    {"recalloc_aligned", "pkn.", Hook::kRealloc},
    {"aligned_recalloc", "pkn.", Hook::kRealloc},
    {"realloc_aligned_at", "pn..", Hook::kRealloc},
    {"rezalloc_aligned_at", "pn..", Hook::kRealloc},
    {"recalloc_aligned_at", "pkn..", Hook::kRealloc},
    {"aligned_offset_recalloc", "pkn..", Hook::kRealloc},
    {"new", "n", Hook::kNew},
    {"new_n", "kn", Hook::kNew},
    {"new_nothrow", "n", Hook::kNew},
    {"new_aligned", "n.", Hook::kNew},
    {"new_aligned_nothrow", "n.", Hook::kNew},
    {"new_realloc", "pn", Hook::kNew},
    {"new_reallocn", "pkn", Hook::kNew},
    {"free_size", "p."},
    {"free_aligned", "p."},
    {"free_size_aligned", "p.."},
});

#define SEEP_NEW_ROWS(prefix, label) \
    {prefix, "n", label}, \
    {prefix "RKSt9nothrow_t", "n.", label}, \
    {prefix "St11align_val_t", "n.", label}, \
    {prefix "St11align_val_tRKSt9nothrow_t", "n..", label}
#define SEEP_DELETE_ROWS(prefix) \
    {prefix, "p"}, \
    {prefix "m", "p."}, \
    {prefix "RKSt9nothrow_t", "p."}, \
    {prefix "St11align_val_t", "p."}, \
    {prefix "mSt11align_val_t", "p.."}, \
    {prefix "St11align_val_tRKSt9nothrow_t", "p.."}
inline constexpr auto kOperators = std::to_array<AllocatorFunction>({
    SEEP_NEW_ROWS("_Znwm", Hook::kNew),
    SEEP_NEW_ROWS("_Znam", Hook::kNewArray),
    SEEP_DELETE_ROWS("_ZdlPv"),
    SEEP_DELETE_ROWS("_ZdaPv"),
});
#undef SEEP_NEW_ROWS
#undef SEEP_DELETE_ROWS
// clang-format on

}  // namespace seep
