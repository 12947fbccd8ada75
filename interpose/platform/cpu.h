// Facts about the CPU and its address space, such as the size of a page.
#pragma once

#include <cstdint>

#if defined(__aarch64__)
#include "interpose/platform/cpu_aarch64.h"
#else
#include "interpose/platform/cpu_x86_64.h"
#endif

namespace seep {

// Every size of page is a multiple of this. It serves where a process may be another machine's.
inline constexpr uintptr_t kSmallestPageBytes = 4096;

inline uintptr_t PageOf(uintptr_t address) { return address & ~(PageBytes() - 1); }
inline uintptr_t PageAtOrAfter(uintptr_t address) { return PageOf(address + PageBytes() - 1); }

}  // namespace seep
