// What the agent learns through JVMTI: the full names of threads, and OutOfMemoryErrors. It asks
// for no capability that changes how the JVM compiles or runs code.
#pragma once

#include <jvmti.h>

#include "jvm/vm/recorder.h"

namespace seep::jvm {

// Works while the JVM starts, and afterwards. `counts_collections` is for a JVM whose own counts
// cannot be read; none of its collections is then known to be full.
void StartVmEvents(JavaVM* vm, bool counts_collections, void (*prepare)(JNIEnv* jni));

// Does the work that waits for the JVM's start, `prepare` first, if that is over already.
void RunIfLive(JavaVM* vm);

}  // namespace seep::jvm
