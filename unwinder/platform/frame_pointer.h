// The kernel tells the stack pointer of a blocked thread, but not its frame pointer. This works it
// out for a function that needs it, from the size of the frame that its prologue makes.
#pragma once

#include <cstdint>

#include "unwinder/modules.h"
#include "unwinder/thread_copy.h"

namespace seep {

// No frame has this address.
inline constexpr uintptr_t kUnknownFramePointer = 1;

bool FollowsCall(uintptr_t address, ThreadCopy& thread);

// Returns kUnknownFramePointer unless there is a return address just where the prologue says. A
// search further afield would find those of calls that have long returned.
uintptr_t FindFramePointer(const PlacedModule& module, uintptr_t pc, uintptr_t sp,
                           ThreadCopy& thread);

}  // namespace seep
