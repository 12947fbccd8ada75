// Tells from outside who holds the lock of the C library that a thread is waiting for.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "interpose/base/threads.h"

namespace seep {

inline constexpr std::string_view kMutexType = "pthread_mutex_t";
inline constexpr std::string_view kReadWriteLockType = "pthread_rwlock_t";

struct HeldLock {
  uintptr_t address = 0;
  std::string_view type;
  int owner = 0;
};

// Returns nothing unless the thread waits, with no timeout, for what looks like a mutex or like a
// read-write lock that has a writer. Readers are not known by name.
std::optional<HeldLock> AwaitedLock(const ThreadActivity& activity);

}  // namespace seep
