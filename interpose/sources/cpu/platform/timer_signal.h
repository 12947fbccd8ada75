// The signal by which CPU timers interrupt their threads. It is one that the C library keeps for
// itself: no program can block it, wait for it or set its handler. So every thread takes it, and
// SIGPROF stays the host's.
#pragma once

#include <ucontext.h>

#include <cstdint>

namespace seep::timer_signal {

int Number();

// Runs with all signals blocked. `periods` is more than one if the kernel noticed late.
using Handler = void (*)(const mcontext_t& interrupted, uint64_t periods);

// Makes the C library install its own handler. Call it on a new thread of seep's.
void PrepareOnOwnThread();

// Fails if the C library has no handler there.
[[nodiscard]] bool Install(Handler handler);
void Uninstall();

// Blocks or unblocks the signal on the calling thread.
void SetBlocked(bool is_blocked);

}  // namespace seep::timer_signal
