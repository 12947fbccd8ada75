// Records JNI references as the blocks of a pool, by wrapping the functions that make and delete
// them. The JVM keeps each in a slot of 8 bytes, and takes memory for many slots at a time.
//
// A local reference also ends with its native method, which no hook sees. Its sample then stays
// until the slot is used again or the thread ends, just as the JVM keeps the slot's memory.
#pragma once

#include <jni.h>

namespace seep::jvm {

// All threads share HotSpot's one table of functions. These are for one thread at a time, and the
// second calls nothing in the JVM.
void HookJniReferences(JNIEnv* jni);
void UnhookJniReferences();

}  // namespace seep::jvm
