// Keeps seep's memory out of the host's mlockall. That call fails if the whole address space is
// larger than RLIMIT_MEMLOCK, and the usual limit is only 8 MiB. Both functions take its flags.
#pragma once

namespace seep::memory_locking {

// Locks all but seep's memory. Returns false, and locks nothing, if even that is over the limit.
bool LockHostsMemory(int flags);

void UnlockOwnMemory(int flags);

}  // namespace seep::memory_locking
