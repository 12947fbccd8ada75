// The whole stack of a sample: native frames, and a managed runtime's if an agent has registered.
// Frames are kept in a pool, not on the host's stack, which may be tiny. Takes no lock of its own.
#pragma once

#include <span>

#include "interpose/agent_api/agent_api.h"
#include "interpose/base/object_pool.h"
#include "unwinder/frame_buffer.h"

namespace seep {

using FrameBufferPool = ObjectPool<FrameBuffer>;

class SampleStack {
 public:
  // Takes the calling thread's stack, with `leaf` as its innermost frame. If it
  // `may_be_in_handler`, it first asks the kernel whether there is room for that.
  SampleStack(FrameBufferPool& buffers, format::Frame leaf, bool may_be_in_handler);
  // Takes the stack of the code that the running signal handler interrupted.
  SampleStack(FrameBufferPool& buffers, const mcontext_t& interrupted);

  // Leaves out the native frames between the leaf and the first Java frame, if there is one,
  // and then this many Java frames.
  void SkipToJava(size_t java_frames = 0);

  std::span<const format::Frame> frames() const;

 private:
  FrameBufferPool::Lease buffer_;
};

}  // namespace seep
