// A daemon thread in the JVM that asks for a full collection whenever libseep.so wants one.
#pragma once

#include <jvmti.h>

#include "jvm/vm/recorder.h"

namespace seep::jvm {

// For a thread of a live JVM. Does nothing unless collections may be forced. If the thread cannot
// be made, the JVM runs on without it.
void StartCollectingThread(jvmtiEnv* jvmti, JNIEnv* jni);

}  // namespace seep::jvm
