// What the agent learns through JVMTI: the full names of threads, and OutOfMemoryErrors. It asks
// for no capability that changes how the JVM compiles or runs code.
#pragma once

#include <jvmti.h>

#include "jvm/vm/recorder.h"

namespace seep::jvm {

// Works while the JVM starts, and afterwards. `counts_collections` is for a JVM whose own counts
// cannot be read; none of its collections is then known to be full.
void StartVmEvents(JavaVM* vm, bool counts_collections);

}  // namespace seep::jvm
