// The whole stack of a sample: native frames, and a managed runtime's if an agent has registered.
// Frames are kept in a pool, not on the host's stack, which may be tiny. Takes no lock of its own.
#pragma once

#include <span>

#include "interpose/core/agent_api.h"
#include "unwinder/capture/frame_buffer.h"

namespace seep {

class SampleStack {
 public:
  // Takes the calling thread's stack, with `leaf` as its innermost frame.
  explicit SampleStack(format::Frame leaf);
  SampleStack(const SampleStack&) = delete;
  SampleStack& operator=(const SampleStack&) = delete;
  ~SampleStack();

  std::span<const format::Frame> frames() const;

  static void SetManagedWalker(ManagedWalker walker);
  static void ResetAfterFork();

 private:
  size_t slot_ = 0;
};

}  // namespace seep
