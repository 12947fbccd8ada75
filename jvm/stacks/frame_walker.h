// Walks Java frames inside malloc by reading HotSpot's own structures. It calls nothing in the JVM
// and takes none of its locks: JVMTI's GetStackTrace crashes or deadlocks there.
#pragma once

#include "jvm/vm/recorder.h"
#include "jvm/vm/vm_layout.h"

namespace seep::jvm {

void StartFrameWalker(const VmLayout& layout);

}  // namespace seep::jvm
