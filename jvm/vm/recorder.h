// The functions of libseep.so, which does the recording.
#pragma once

#include "interpose/agent_api/agent_api.h"

namespace seep::jvm {

// It is set once, before any other part of the agent runs.
inline constinit const AgentApi* recorder = nullptr;

// Reads memory that may be unmapped at any moment. Returns 0 if it is.
template <typename T>
T Fetch(uintptr_t address) {
  T value{};
  const size_t size =
      recorder->copy_readable(address, {reinterpret_cast<char*>(&value), sizeof value});
  return size == sizeof value ? value : T{};
}

}  // namespace seep::jvm
