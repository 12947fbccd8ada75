// Stacks of seep's own, for work that the host's stack may have no room for: a coroutine's can be
// as small as 1 KiB. Any thread may use them under a ReentryGuard.
#pragma once

#include <array>

#include "interpose/base/object_pool.h"
#include "unwinder/platform/registers.h"

namespace seep {

class SpareStacks {
 public:
  // Calls work() on a spare stack. Signals must be blocked. Returns false if there is no stack.
  template <typename Work>
  bool Run(const Work& work) {
    return Run(&work, Call<Work>);
  }

  // Calls work() on the thread's own stack if that is known to have room, and else on a spare one.
  template <typename Work>
  void RunWithRoom(const Work& work) {
    RunWithRoom(&work, Call<Work>);
  }

  // Returns where the calling thread has left the host's stack, or null if it has not.
  static const Registers* Origin();

  void ResetAfterFork() { stacks_.ResetAfterFork(); }

 private:
  using Stack = std::array<char, 32 << 10>;
  using Function = void (*)(const void* work);

  template <typename Work>
  static void Call(const void* work) {
    (*static_cast<const Work*>(work))();
  }

  bool Run(const void* work, Function call);
  void RunWithRoom(const void* work, Function call);
  bool RunAside(const void* work, Function call);

  ObjectPool<Stack> stacks_;
};

}  // namespace seep
