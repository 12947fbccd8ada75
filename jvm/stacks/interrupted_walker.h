// Walks a Java thread from whatever instruction a signal interrupted, so with no safepoint bias.
//
// The innermost frame may be half built or half gone. Each way to read it is a guess, and the first
// guess from which a trial walk succeeds is taken.
#pragma once

#include "jvm/vm/recorder.h"

namespace seep::jvm {

bool WalkInterruptedFrames(const mcontext_t& context, WalkEnd end, Registers& registers,
                           StackMemory& memory, FrameBuffer& stack);

// The same for a copy of another thread, as a CopyWalker.
bool WalkCopiedFrames(const Registers& registers, bool is_in_call, StackMemory& memory,
                      FrameBuffer& stack);

}  // namespace seep::jvm
