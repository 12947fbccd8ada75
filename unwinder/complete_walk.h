// The slow walk, which follows every register. It is for stacks with a frame that no FrameRule can
// express: signal frames and hand-written code. Any thread may call it, also inside malloc.
#pragma once

#include "unwinder/native_walk.h"

namespace seep {

// Appends the frames from `registers` outwards, as WalkNative() does.
WalkEnd WalkCompletely(Registers& registers, StackMemory& memory, FrameBuffer& stack);

}  // namespace seep
