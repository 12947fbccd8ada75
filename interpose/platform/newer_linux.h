// What the headers of Linux 2.6.32 and glibc 2.12 lack, with the release of Linux that brought it.
// Whoever uses one must cope with a kernel that refuses it.
#pragma once

#include <array>
#include <cstdint>

namespace seep {

inline constexpr int kOpenPath = 010000000;  // O_PATH, 2.6.39

// Locks that belong to the open file: F_OFD_GETLK and F_OFD_SETLK, 3.15.
inline constexpr int kGetFileLock = 36;
inline constexpr int kSetFileLock = 37;

inline constexpr int kPtraceSeize = 0x4206;             // 3.4
inline constexpr int kPtraceInterrupt = 0x4207;         // 3.4
inline constexpr int kPtraceEventSeccomp = 7;           // 3.5
inline constexpr int kPtraceGetSignalMask = 0x420a;     // 3.11
inline constexpr int kPtraceSetSignalMask = 0x420b;     // 3.11
inline constexpr int kPtraceGetSeccompFilter = 0x420c;  // 4.4
inline constexpr int kPtraceGetSyscallInfo = 0x420e;    // 5.3
inline constexpr int kPtraceGetRseq = 0x420f;           // 5.13

inline constexpr unsigned long kPagemapScan = 0xc0606610;  // an ioctl, 6.7

// These system calls have the same number on every CPU.
inline constexpr int kIoUringEnter = 426;          // 5.1
inline constexpr int kClone3 = 435;                // 5.3
inline constexpr int kCloseRange = 436;            // 5.9
inline constexpr int kEpollPwait2 = 441;           // 5.11
inline constexpr int kLandlockRestrictSelf = 446;  // 5.13

namespace seccomp {  // linux/seccomp.h, 3.5

inline constexpr int kModeStrict = 1;      // for prctl
inline constexpr unsigned kSetStrict = 0;  // for the system call
inline constexpr unsigned kSetFilter = 1;

inline constexpr uint32_t kActionBits = 0xffff0000;
inline constexpr uint32_t kKill = 0;
inline constexpr uint32_t kErrno = 0x00050000;
inline constexpr uint32_t kLog = 0x7ffc0000;
inline constexpr uint32_t kAllow = 0x7fff0000;

struct Call {
  int number;
  uint32_t architecture;
  uint64_t instruction;
  std::array<uint64_t, 6> arguments;
};

}  // namespace seccomp
}  // namespace seep
