// What cpu.h promises, for x86-64.
#pragma once

#include <cstdint>

namespace seep {

inline constexpr uintptr_t kPageBytes = 4096;

// Tells the CPU that the caller is spinning on a lock.
inline void PauseCpu() { __builtin_ia32_pause(); }

}  // namespace seep
