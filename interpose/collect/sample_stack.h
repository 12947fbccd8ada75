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
  enum Place {
    kInCall,
    kPerhapsInHandler,  // the kernel is first asked whether there is room for a walk
    kAnywhere,          // as in a JVM's own locking, which goes on while it changes frames
  };

  // Takes the calling thread's stack, with `leaf` as its innermost frame.
  SampleStack(FrameBufferPool& buffers, format::Frame leaf, Place place);
  // Takes the stack of the code that the running signal handler interrupted.
  SampleStack(FrameBufferPool& buffers, const mcontext_t& interrupted);
  // Takes the stack of another thread, below the frames `inner`. It has none of its own if the
  // loader is in the way. Only the worker's thread may call it, since it takes the loader's lock.
  SampleStack(FrameBufferPool& buffers, std::span<const format::Frame> inner, ThreadCopy& thread,
              Registers top);

  // Adds an innermost frame.
  void Prepend(format::Frame leaf);

  // Leaves out the native frames between the leaf and the first Java frame, if there is one,
  // and then this many Java frames.
  void SkipToJava(size_t java_frames = 0);

  std::span<const format::Frame> frames() const;

 private:
  FrameBufferPool::Lease buffer_;
};

}  // namespace seep
