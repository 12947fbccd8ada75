// System calls that recording can do without. If the host's sandbox would kill for them, they fail
// instead, and the recording goes on. Any thread may call these.
#pragma once

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

#include "interpose/base/syscall_x86_64.h"
#include "interpose/base/system.h"

namespace seep {

inline constexpr auto kOptionalCalls =
    std::to_array<int>({SYS_capget, SYS_faccessat, SYS_sched_yield, SYS_unshare, SYS_fchmod,
                        SYS_getdents64, SYS_geteuid, kMemfdCreate, SYS_renameat, SYS_unlinkat});
inline constinit std::array<std::atomic<bool>, kOptionalCalls.size()> forbidden_calls{};

inline std::atomic<bool>& IsForbidden(long optional_call) {
  return forbidden_calls[std::ranges::find(kOptionalCalls, optional_call) - kOptionalCalls.begin()];
}

template <typename... Args>
long OptionalCall(long number, Args... args) {
  return IsForbidden(number) ? -EPERM : Syscall(number, args...);
}

inline long Unlink(const char* path) { return OptionalCall(SYS_unlinkat, AT_FDCWD, path, 0); }
inline long Rename(const char* from, const char* to) {
  return OptionalCall(SYS_renameat, AT_FDCWD, from, AT_FDCWD, to);
}

// Always a new one: stacks and command lines are private, and what is there may have been planted.
inline int CreatePrivateFile(const char* path) {
  return Unlink(path) == -EPERM ? -EPERM : OpenFile(path, O_RDWR | O_CREAT | O_EXCL, 0600);
}

}  // namespace seep
