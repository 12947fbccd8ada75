// The events that JVMTI supplies: alloc and lock.
//
// Each recording has an environment of its own, and so its own tags and thread-local values. Only a
// Java thread may call JVMTI, so an environment that is over is switched off by its next event.
#pragma once

#include <jvmti.h>

#include "jvm/vm/recorder.h"

namespace seep::jvm {

// Call it on a Java thread, or while the agent is loaded at launch.
void StartJavaEvents(JavaVM* vm, format::EventSet events);

// Any thread may call these. The first tells the recording what could not be started, and the
// second is called when the recording is over.
void ExplainJavaEvents();
void EndJavaEvents();

}  // namespace seep::jvm
