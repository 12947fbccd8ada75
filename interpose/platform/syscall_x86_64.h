// The system call instruction of x86-64, and the numbers that differ between CPUs.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstdint>

namespace seep {

// AUDIT_ARCH_X86_64. Old versions of <linux/audit.h> cannot be included beside <sys/ptrace.h>.
inline constexpr uint32_t kAuditArchitecture = 0xc000003e;

// The headers of Linux 2.6.32 lack these numbers.
inline constexpr int kRecvmmsg = 299;
inline constexpr int kPrlimit = 302;
inline constexpr int kSendmmsg = 307;
inline constexpr int kSetns = 308;
inline constexpr int kProcessVmReadv = 310;
inline constexpr int kSeccomp = 317;
inline constexpr int kGetrandom = 318;
inline constexpr int kMemfdCreate = 319;
inline constexpr int kMlock2 = 325;
inline constexpr int kPwritev2 = 328;
inline constexpr int kPkeyMprotect = 329;
inline constexpr int kRseq = 334;

// Newer CPUs have only the calls that have replaced these.
inline constexpr int kEpollWait = SYS_epoll_wait;
inline constexpr int kFork = SYS_fork;
inline constexpr int kPause = SYS_pause;
inline constexpr int kPoll = SYS_poll;
inline constexpr int kSelect = SYS_select;
inline constexpr int kVfork = SYS_vfork;

inline long EnterKernel(long number, const std::array<long, 6>& arguments) {
  register long r10 asm("r10") = arguments[3];
  register long r8 asm("r8") = arguments[4];
  register long r9 asm("r9") = arguments[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace seep
