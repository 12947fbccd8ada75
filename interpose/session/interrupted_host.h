// Judges, by its stack, what a thread of the host was doing when it lent itself to the worker.
#pragma once

#include "unwinder/platform/registers.h"

namespace seep {

// Returns true only if the thread is in none of libc, the loader and the allocator, and in no
// signal handler. `registers` are of a frame that is still waiting, on the calling thread.
bool IsOutsideSystemLibraries(Registers registers);

}  // namespace seep
