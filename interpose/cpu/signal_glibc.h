// The signal by which CPU timers interrupt their threads.
//
// It is the one with which glibc spreads setuid over all threads. glibc lets no program block it,
// wait for it or set its handler, so every thread takes it, and SIGPROF stays the host's. glibc's
// own handler ignores one from a timer, so a late one does no harm.
#pragma once

#include <sys/ucontext.h>

#include <cstdint>

namespace seep::cpu_signal {

inline constexpr int kNumber = 33;

// Runs with all signals blocked. `periods` is more than one if the kernel noticed late.
using Handler = void (*)(const mcontext_t& interrupted, uint64_t periods);

// Fails if glibc has no handler there, which it has from the first pthread_create on.
[[nodiscard]] bool Install(Handler handler);
void Uninstall();

// For the calling thread.
void SetBlocked(bool is_blocked);

}  // namespace seep::cpu_signal
