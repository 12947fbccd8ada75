// System calls that recording can do without. If the host's sandbox would kill for them, they fail
// instead, and the recording goes on. Any thread may call these.
#pragma once

#include <fcntl.h>

#include <cerrno>

#include "interpose/base/sandbox.h"
#include "interpose/base/system.h"
#include "interpose/platform/syscall.h"

namespace seep {

// `number` is one of kOptionalCalls.
template <typename... Args>
long OptionalCall(long number, Args... args) {
  return sandbox::Forbids(number) ? -EPERM : Syscall(number, args...);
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
