// The functions of libseep.so, which does the recording.
#pragma once

#include "interpose/agent_api/agent_api.h"

namespace seep::jvm {

// It is set once, before any other part of the agent runs.
inline constinit const AgentApi* recorder = nullptr;

}  // namespace seep::jvm
