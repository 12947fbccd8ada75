// Gives threads a stack for the timer's signal. The kernel puts several KiB there for each signal,
// for which a coroutine's stack, or a small signal stack of the host's, has no room.
// Each function is about the calling thread.
#pragma once

#include <csignal>

namespace seep::signal_stack {

// Installs seep's stack, unless the host has one that is large enough.
void Provide();
// Call it as the thread ends.
void Withdraw();

// Does what sigaltstack does, as if seep's stack were not there. If that `is_needed`, it stands in
// for a new one that is too small. Returns 0 or -errno.
long Exchange(const stack_t* next, stack_t* previous, bool is_needed);

}  // namespace seep::signal_stack
