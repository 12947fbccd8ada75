// Takes and counts a sample of CPU time, in the signal handler.
#pragma once

#include <sys/ucontext.h>

#include <cstdint>

namespace seep::cpu_recorder {

// Never waits, and uses next to nothing of the thread's stack.
void Record(const mcontext_t& interrupted, uint64_t periods, uint64_t period_nanos);

// Enters the samples that have been kept aside. The caller has access to the books.
void Settle();

void ResetAfterFork();
void Forget();  // with no thread under a ReentryGuard

}  // namespace seep::cpu_recorder
