// A stop makes a large read or write return what it has done so far, which a program without signal
// handlers need not expect. The stub's tail then does the rest, and returns the sum.
#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

#include "report/process/inject/platform/registers.h"
#include "report/process/target/remote_memory.h"

namespace seep {

// Whether the rest of this call could not be made up for.
bool MustNotBeStopped(long system_call, const std::array<uint64_t, 6>& arguments);

struct UnfinishedCall {
  Registers as_made;    // by the program, as if it still waited there
  Registers to_finish;  // with these, the thread goes on in the tail
};

// `tail` is where the stub's tail has its system call return to. What that needs is written below
// the thread's stack.
std::optional<UnfinishedCall> FindUnfinishedCall(int thread, const Registers& stopped,
                                                 const RemoteMemory& memory, uint64_t tail);

}  // namespace seep
