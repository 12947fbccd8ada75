// From JDK 21 on, the first JVMTI environment has HotSpot report every switch of a virtual thread,
// which makes a switch a good deal slower. Only events that belong to a thread need that.
#pragma once

#include <jvmti.h>

#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

void FindVirtualThreadSwitch(const VmStructs& structs);

// Returns whether a new environment would turn the reports on.
bool WouldSlowVirtualThreads();

// Returns an environment for events of the whole JVM, or null. It leaves the reports off if they
// were; HotSpot turns them on again for the next environment. No virtual thread may be running yet.
jvmtiEnv* NewJvmtiForVmEvents(JavaVM* vm);

}  // namespace seep::jvm
