// The classes of system calls that matter when a thread is stopped.
#pragma once

#include "report/process/target/blocked_call.h"

namespace seep {

// Returns whether the call fails with EINTR after any stop, where other calls are restarted.
bool FailsAfterStop(long number);

// Returns whether the kernel restarts the call after a stop, with just the time that it had left.
bool IsRestartedExactly(long number);

// Returns whether libc may make the call while it holds a lock of the allocator or of fork, or
// while a thread starts or ends.
bool IsCriticalCall(long number);

}  // namespace seep
