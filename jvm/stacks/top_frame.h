// Walks from a frame of generated code that may be half built or half gone. Each CPU has its own
// guesses at such a frame. The From functions return whether one held, and the stack has been
// walked.
#pragma once

#include "jvm/stacks/walk.h"

namespace seep::jvm {

class TopFrame {
 public:
  // `thread` is 0 for a copy.
  TopFrame(uintptr_t thread, const Registers& top, uintptr_t low, StackMemory& memory,
           FrameBuffer& stack)
      : thread_(thread), top_(top), low_(low), memory_(memory), stack_(stack) {}

  bool FromAnchor() {
    const uintptr_t anchor = thread_ + layout.thread.anchor;
    return Load<uintptr_t>(anchor + layout.anchor.sp) != 0 &&
           Try({.is_likely = true, .anchor = anchor});
  }

  // Without its anchor, a frame that has called out is read as the anchor would have it.
  bool FromCall() { return Try({.frame = top_}); }

  bool FromInterpreter();
  bool FromMethod(const CodeBlob& blob);
  // The time goes to the stub's caller.
  bool FromStub(const CodeBlob& blob);

 private:
  // A likely guess is trusted after this many frames. Any other must hold for the whole walk.
  static constexpr int kTrialFrames = 8;
  // A frame pointer further above is some older frame's, or no frame pointer at all.
  static constexpr uintptr_t kLargestStubFrame = 4096;
  static constexpr uintptr_t kLargestInterpreterFrame = 8192;

  struct Guess {
    Registers frame;
    bool is_likely = false;
    const CodeBlob* running = nullptr;  // an interrupted method, of which `frame` is the caller
    bool allows_leaf_call = false;
    uintptr_t bytecode = 0;
    uintptr_t anchor = 0;  // in place of `frame`
  };

  // Returns 0 for an address outside the stack.
  uintptr_t Word(uintptr_t address) const {
    uintptr_t word = 0;
    if (thread_ == 0) return recorder->read_stack(memory_, address, word) ? word : 0;
    const bool is_on_stack = address >= low_ && address % kWord == 0 &&
                             address < Load<uintptr_t>(thread_ + layout.thread.stack_base);
    return is_on_stack ? Load<uintptr_t>(address) : 0;
  }

  // Returns the caller of a frame that ends at `sp` with its link.
  Registers Below(uintptr_t sp) const {
    return {StripSignature(Word(sp - kWord)), sp, Word(sp - 2 * kWord)};
  }

  bool IsBytecodeOfFrame(uintptr_t bytecode) const {
    const CheckedReads checked_reads;
    const uintptr_t method = Word(top_.fp + slots::kInterpreterMethod * kWord);
    return method != 0 && bytecode - MethodMetadata(layout, method).bytecodes() <= UINT16_MAX;
  }

  bool Try(const Guess& guess) {
    const auto follow = [&](Walk& walk) {
      if (guess.anchor != 0) return walk.FromAnchor(guess.anchor);
      if (guess.allows_leaf_call) walk.AllowLeafCall();
      walk.SetRunningBytecode(guess.bytecode);
      const uintptr_t instruction = top_.interrupted != nullptr ? top_.pc : top_.pc - 1;
      if (guess.running == nullptr || walk.PushRunning(*guess.running, instruction))
        walk.From(guess.frame);
    };
    if (!Walk(thread_, low_, memory_, stack_)
             .Try(guess.is_likely ? kTrialFrames : Walk::kAllFrames, follow))
      return false;
    Walk walk(thread_, low_, memory_, stack_);
    follow(walk);
    return true;
  }

  uintptr_t thread_;
  Registers top_;  // the innermost frame of generated code
  uintptr_t low_;
  StackMemory& memory_;
  FrameBuffer& stack_;
};

}  // namespace seep::jvm
