// Instruments the pools of every Netty in the JVM, whatever its package and class loader.
#pragma once

#include <jvmti.h>

#include <string_view>

#include "jvm/vm/java_calls.h"

namespace seep::jvm::netty {

// Returns whether a frame of this class shows that a pool is taking a chunk. Safe inside malloc.
bool TakesChunks(std::string_view class_name);

// The rest is for one thread, which is attached to the JVM.

// Instruments the pools that have not been tried in this recording. The environment must be the
// same each time, and serve nothing else. It gets its capabilities only once there is a pool.
void InstrumentAll(jvmtiEnv* jvmti, JavaCalls java);

bool IsAnyInstrumented();
// Gives the classes their own code back.
void RestoreAll(jvmtiEnv* jvmti, JavaCalls java);

}  // namespace seep::jvm::netty
