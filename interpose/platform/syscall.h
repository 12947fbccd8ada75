// System calls that bypass libc: they leave errno alone, are no cancellation points, and cannot be
// interposed by the host. Safe on any thread and in signal handlers.
#pragma once

#include <sys/syscall.h>

#include <type_traits>

#include "interpose/platform/syscall_x86_64.h"

namespace seep {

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
  return EnterKernel(number, {SyscallArgument(args)...});
}

}  // namespace seep
