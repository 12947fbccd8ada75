// What the agent of a managed runtime, such as the JVM's, has registered. An agent registers once,
// perhaps before any recording, so this belongs to the process. Any thread may use it.
#pragma once

#include <atomic>

#include "interpose/agent_api/agent_api.h"

namespace seep {

struct RuntimeAgent {
  std::atomic<ManagedWalker> walker{nullptr};
  std::atomic<InterruptedWalker> interrupted_walker{nullptr};
  std::atomic<CopyWalker> copy_walker{nullptr};
  std::atomic<void (*)()> on_short_name{nullptr};
  std::atomic<ListRegions> list_regions{nullptr};
  std::atomic<Collections (*)()> read_collections{nullptr};
  std::atomic<void (*)(bool begins)> on_recording{nullptr};
  std::atomic<uint32_t> provided_events{0};  // the bits of an EventSet
};

inline constinit RuntimeAgent runtime_agent;

}  // namespace seep
