// libseep.so's side of the agent API.
#pragma once

#include "interpose/agent_api/agent_api.h"

extern "C" [[gnu::visibility("default")]] const seep::AgentApi seep_agent_api;
