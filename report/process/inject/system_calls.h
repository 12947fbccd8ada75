// The classes of system calls that matter when a thread is stopped.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace seep {

struct SystemCall {
  long number = -1;  // negative if the thread was not in a system call
  std::array<uint64_t, 6> arguments{};
  long result = 0;
};

struct BlockedCall : SystemCall {
  uint64_t sp = 0;
  uint64_t pc = 0;  // after the call
};

// Returns nothing for a thread that is running.
std::optional<BlockedCall> ReadBlockedCall(int thread);

// Returns whether the call fails with EINTR after any stop, where other calls are restarted.
bool FailsAfterStop(long number);

// Returns whether the kernel restarts the call after a stop, with just the time that it had left.
bool IsRestartedExactly(long number);

// Returns whether libc may make the call while it holds a lock of the allocator or of fork, or
// while a thread starts or ends.
bool IsCriticalCall(long number);

}  // namespace seep
