// Walks Java frames inside malloc by reading HotSpot's own structures. It calls nothing in the JVM
// and takes none of its locks: JVMTI's GetStackTrace crashes or deadlocks there.
#pragma once

#include "jvm/vm/recorder.h"
#include "jvm/vm/vm_layout.h"
#include "unwinder/frame_buffer.h"

namespace seep::jvm {

enum class TrialWalk { kFailed, kInterpreted, kCompiled };

// Walks the calling thread's frames by a layout that may be wrong, without ever faulting. Call it
// in a native method, while no walker is on.
TrialWalk TryFrameWalker(const VmLayout& layout, FrameBuffer& stack);

void StartFrameWalker(const VmLayout& layout);

}  // namespace seep::jvm
