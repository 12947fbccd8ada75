// The events that JVMTI supplies: alloc and lock.
//
// Each recording has an environment of its own, and so its own tags and thread-local values. Only a
// Java thread may call JVMTI, so an environment that is over is switched off by its next event.
#pragma once

#include <jvmti.h>

#include <optional>

#include "jvm/vm/recorder.h"

namespace seep::jvm {

// Call it on a Java thread, or while the agent is loaded at launch.
void StartJavaEvents(JavaVM* vm, format::EventSet events);

// Returns the environment of the present recording if that has the event `lock`, or else null.
jvmtiEnv* LockEnvironment();

// Returns the generation of the environment's recording, or nothing if that is over.
std::optional<uint32_t> GenerationOf(jvmtiEnv* jvmti);

// A thread calls these around its wait for a lock of that class. The first returns 0 on failure,
// and the second is then left out.
uint32_t BeginLockWait(jvmtiEnv* jvmti, uint32_t generation, jclass type);
void EndLockWait(uint32_t generation, uint32_t series, uint64_t nanos);
// Returns whether any wait has begun and not ended.
bool HasLockWaits();

// Any thread may call these. The first tells the recording what could not be started, and the
// second is called when the recording is over.
void ExplainJavaEvents();
void EndJavaEvents();

}  // namespace seep::jvm
