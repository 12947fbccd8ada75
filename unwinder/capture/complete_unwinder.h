// libunwind, for the frames that a FrameRule cannot express: signal frames and hand-written code.
//
// It lives in a link namespace of its own. As an ordinary dependency it would take over exception
// handling from libgcc, and the host would get our copies of it and liblzma in place of its own. It
// is used through its remote interface, so that it reads memory and finds modules only through us.
#pragma once

#include <cstdint>
#include <optional>

#include "unwinder/capture/native_walk.h"

namespace seep::complete_unwinder {

// Calls the dynamic loader, so not from a hook. Without libunwind, such stacks are cut short.
void Load();

// libunwind opens a pipe when it is first used, though only its local interface needs one. Call
// this on a thread with a descriptor table of its own, or while the host opens no files.
void Start();

void ResetAfterFork();

// Replaces the frames after the first `keep` with a walk from `registers`. Leaves them as they are
// and returns nothing if libunwind is absent or busy, or if the stack has too little room for it.
std::optional<WalkEnd> Rewalk(Registers& registers, StackMemory& memory, FrameBuffer& stack,
                              uint32_t keep);

}  // namespace seep::complete_unwinder
