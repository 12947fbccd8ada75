// Finishes a system call that a stop has cut short. A stop makes a large read or write return what
// it has done so far, which a program without signal handlers need not expect. The stub's tail then
// does the rest, and returns the sum.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

#include "report/process/inject/platform/registers.h"
#include "report/process/target/remote_memory.h"

namespace seep {

// Returns whether the tail could not finish this call, so that its thread must not be stopped.
bool MustNotBeStopped(long system_call, const std::array<uint64_t, 6>& arguments);

// Returns whether the call is known to go on after a stop as if there had been none. Many others
// begin their timeout anew or return what they have, as on a terminal or a socket.
bool SurvivesStop(int thread, long system_call, const std::array<uint64_t, 6>& arguments);

struct UnfinishedCall {
  Registers as_made;    // as the program made the call, and as if it still waited there
  Registers to_finish;  // with these, the thread goes on in the tail
};

// Returns the call if the stop has cut one short. `tail` is the address of seep_stub_tail in the
// target. What the tail needs is written below the thread's stack.
std::optional<UnfinishedCall> FindUnfinishedCall(int thread, const Registers& stopped,
                                                 const RemoteMemory& memory, uint64_t tail);

}  // namespace seep
