// Reads the calling thread's stack without ever faulting, whatever a broken frame claims.
//
// pthread_getattr_np allocates and locks, and knows nothing of fibers or signal stacks. So each
// thread learns from the kernel, page by page, how far down from its top its stack is readable, and
// remembers that. On any other stack each new page is checked again in every walk.
#pragma once

#include <cstdint>

#include "interpose/base/system.h"
#include "unwinder/thread_copy.h"

namespace seep {

// Returns whether all from `low` to `high` lies on the stack that the calling thread began with.
bool IsOnThreadStack(uintptr_t low, uintptr_t high);

class StackMemory {
 public:
  // `sp` is the stack pointer of a function that is still running on this thread.
  explicit StackMemory(uintptr_t sp);
  // Reads the stack of another thread.
  explicit StackMemory(ThreadCopy& copy) : copy_(&copy) {}

  bool Read(uintptr_t address, uintptr_t& word) {
    if (address % sizeof word != 0) return false;
    if (address < low_ || address >= high_) return ReadUnknown(address, word);
    word = Load<uintptr_t>(address);
    return true;
  }

  ThreadCopy* copy() const { return copy_; }

  // Says that a runtime may be in the middle of changing the frames, so that they need a trial.
  void Distrust() { is_trusted_ = false; }
  bool is_trusted() const { return is_trusted_; }

 private:
  bool ReadUnknown(uintptr_t address, uintptr_t& word);

  ThreadCopy* copy_ = nullptr;
  bool is_trusted_ = true;
  uintptr_t low_ = 0;
  uintptr_t high_ = 0;
  uintptr_t checked_page_ = 1;  // no page starts there
};

}  // namespace seep
