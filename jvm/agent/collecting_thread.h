// A daemon thread in the JVM that asks for a full collection whenever libseep.so wants one.
#pragma once

#include <jvmti.h>

#include "jvm/vm/recorder.h"

namespace seep::jvm {

// Call it on a thread of a live JVM. It does nothing unless collections may be forced. If the
// thread cannot be made, the JVM runs on without it.
void StartCollectingThread(jvmtiEnv* jvmti, JNIEnv* jni);

}  // namespace seep::jvm
