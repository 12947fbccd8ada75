// Java frames for a JVM whose layout is not known, through AsyncGetCallTrace and a table of methods
// that is kept from JVMTI's class events.
//
// It is second best: it costs several times as much, fails inside some of the JVM's own calls, may
// give a wrong line for the top compiled frame, and leaves out native frames between Java ones.
#pragma once

#include <jvmti.h>

#include "jvm/vm/recorder.h"

namespace seep::jvm {

// Works while the JVM starts, and afterwards. Fails if the JVM lacks what it needs.
bool StartFallbackWalker(JavaVM* vm, void* libjvm);

}  // namespace seep::jvm
