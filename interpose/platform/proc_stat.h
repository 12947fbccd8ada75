// The fields of /proc/PID/stat that seep reads, by their numbers in proc(5).
#pragma once

#include <cstdint>

namespace seep {

inline constexpr int kStatParent = 4;
inline constexpr int kStatFlags = 9;
inline constexpr int kStatSystemTime = 15;
inline constexpr int kStatStartTime = 22;  // in 1/100 s since the boot

// The kernel's PF_FORKNOEXEC.
inline constexpr uint64_t kForkWithoutExecFlag = 0x40;

}  // namespace seep
