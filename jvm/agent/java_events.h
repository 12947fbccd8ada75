// The events that JVMTI supplies: alloc and lock.
//
// Each recording has an environment of its own, and so its own tags and thread-local values. Only a
// Java thread may call JVMTI, so an environment that is over is switched off by its next event.
#pragma once

#include <jvmti.h>

#include "interpose/core/agent_api.h"

namespace seep::jvm {

// On a Java thread, or while the agent is loaded at launch.
void StartJavaEvents(const AgentApi& api, JavaVM* vm, format::EventSet events);

// On any thread. These two tell the recording what could not be started, and that it is over.
void ExplainJavaEvents();
void EndJavaEvents();

}  // namespace seep::jvm
