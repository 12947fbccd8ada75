// System calls that bypass libc: they leave errno alone, are no cancellation points, and cannot be
// interposed by the host. Safe on any thread and in signal handlers.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <type_traits>

#include "interpose/platform/newer_linux.h"

#if defined(__aarch64__)
#include "interpose/platform/syscall_aarch64.h"
#else
#include "interpose/platform/syscall_x86_64.h"
#endif

namespace seep {

inline constexpr size_t kSyscallNumbers = 512;

// The calls for which a seccomp filter would kill the process. Filters are never removed and a
// child inherits them, so this outlasts recordings and forks.
inline constinit std::array<std::atomic<bool>, kSyscallNumbers> forbidden_calls{};

template <typename T>
long SyscallArgument(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

// Returns the result, or -errno. A forbidden call is not made, and fails.
template <typename... Args>
long Syscall(long number, Args... args) {
  if (forbidden_calls[number].load(std::memory_order_relaxed)) return -EPERM;
  return EnterKernel(number, {SyscallArgument(args)...});
}

}  // namespace seep
