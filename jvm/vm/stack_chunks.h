// The older frames of a virtual thread. After a yield they lie in the Java heap, in a list of
// chunks, and come back onto the stack only as they are returned to.
#pragma once

#include <array>
#include <cstdint>

#include "jvm/vm/java_calls.h"
#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

// Call the first before the JVM starts, and the second later on a Java thread. Under a collector
// that moves objects while their thread runs, no chunk is ever found: an old copy would pass for
// it.
void FindStackChunks(const VmStructs& structs);
void LearnStackChunks(JavaCalls java);

// A collection may move the chunks and give their memory back while their thread is in native code.
// So all reads go through the kernel, and what they give is trusted no more than a guess. It is
// safe inside malloc and in a signal handler.
class StackChunks {
 public:
  // `thread` is the calling JavaThread.
  explicit StackChunks(uintptr_t thread);

  // Moves on to the next chunk that has frames, at first to the youngest. Returns false at the end.
  bool Next();

  uintptr_t sp() const { return sp_; }
  uintptr_t end() const { return end_; }

  // Fails for an address outside the chunk.
  bool Read(uintptr_t address, uintptr_t& word);

 private:
  uintptr_t next_ = 0;
  uintptr_t start_ = 0;
  uintptr_t sp_ = 0;
  uintptr_t end_ = 0;
  uintptr_t limit_ = 0;
  uintptr_t window_start_ = 0;
  size_t window_size_ = 0;
  std::array<char, 512> window_;
};

}  // namespace seep::jvm
