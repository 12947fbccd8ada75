// Times the waits for the locks of java.util.concurrent. JVMTI has no event for those, so a hook
// takes the place of the native method Unsafe.park, in which all of them wait.
#pragma once

#include <jvmti.h>

#include "jvm/vm/java_calls.h"
#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

// Call it before the JVM starts, or before the next.
void FindNativeMethods(const VmStructs& structs);

// Call it on a Java thread. The hook takes itself out at its first call after the recording.
void HookPark(jvmtiEnv* jvmti, JavaCalls java);

}  // namespace seep::jvm
