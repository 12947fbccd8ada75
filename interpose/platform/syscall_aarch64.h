// The system call instruction of AArch64, and the numbers that differ between CPUs.
#pragma once

#include <array>
#include <cstdint>

namespace seep {

inline constexpr uint32_t kAuditArchitecture = 0xc00000b7;  // AUDIT_ARCH_AARCH64

inline constexpr int kRecvmmsg = 243;
inline constexpr int kPrlimit = 261;
inline constexpr int kSetns = 268;
inline constexpr int kSendmmsg = 269;
inline constexpr int kProcessVmReadv = 270;
inline constexpr int kSeccomp = 277;
inline constexpr int kGetrandom = 278;
inline constexpr int kMemfdCreate = 279;
inline constexpr int kMlock2 = 284;
inline constexpr int kPwritev2 = 287;
inline constexpr int kPkeyMprotect = 288;
inline constexpr int kRseq = 293;

// This CPU lacks these calls. They have numbers that no call has, so that lists may name them.
inline constexpr int kEpollWait = 1 << 20;
inline constexpr int kFork = kEpollWait + 1;
inline constexpr int kPause = kEpollWait + 2;
inline constexpr int kPoll = kEpollWait + 3;
inline constexpr int kSelect = kEpollWait + 4;
inline constexpr int kVfork = kEpollWait + 5;

inline long EnterKernel(long number, const std::array<long, 6>& arguments) {
  // Even an inlined call may change a register variable, so none may follow the first.
  const auto [first, second, third, fourth, fifth, sixth] = arguments;
  register long x0 asm("x0") = first;
  register long x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  register long x4 asm("x4") = fifth;
  register long x5 asm("x5") = sixth;
  register long x8 asm("x8") = number;
  asm volatile("svc #0"
               : "+r"(x0)
               : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
               : "memory");
  return x0;
}

}  // namespace seep
