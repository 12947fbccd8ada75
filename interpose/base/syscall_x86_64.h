// System calls that bypass libc: they leave errno alone, are no cancellation points, and cannot be
// interposed by the host. Safe on any thread and in signal handlers.
#pragma once

#include <linux/audit.h>
#include <sys/syscall.h>

#include <cstdint>
#include <type_traits>

namespace seep {

inline constexpr uintptr_t kPageBytes = 4096;
inline constexpr uint32_t kAuditArchitecture = AUDIT_ARCH_X86_64;
// Older headers lack these.
inline constexpr int kPrlimit = 302;
inline constexpr int kSetns = 308;
inline constexpr int kSeccomp = 317;
inline constexpr int kGetrandom = 318;
inline constexpr int kMemfdCreate = 319;
inline constexpr int kPwritev2 = 328;
inline constexpr int kPkeyMprotect = 329;
inline constexpr int kClone3 = 435;
inline constexpr int kCloseRange = 436;

constexpr uintptr_t PageOf(uintptr_t address) { return address & ~(kPageBytes - 1); }
constexpr uintptr_t PageAtOrAfter(uintptr_t address) { return PageOf(address + kPageBytes - 1); }

template <typename T>
long SyscallArgument(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

// Returns the result, or -errno.
template <typename... Args>
long Syscall(long number, Args... args) {
  const long a[6] = {SyscallArgument(args)...};
  register long r10 asm("r10") = a[3];
  register long r8 asm("r8") = a[4];
  register long r9 asm("r9") = a[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

inline void PauseCpu() { __builtin_ia32_pause(); }

}  // namespace seep
