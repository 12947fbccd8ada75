// Walks Java frames inside malloc by reading HotSpot's own structures. It calls nothing in the JVM
// and takes none of its locks: JVMTI's GetStackTrace crashes or deadlocks there.
#pragma once

#include "interpose/core/agent_api.h"
#include "jvm/agent/vm_layout.h"

namespace seep::jvm {

void StartFrameWalker(const AgentApi& api, const VmLayout& layout);

}  // namespace seep::jvm
