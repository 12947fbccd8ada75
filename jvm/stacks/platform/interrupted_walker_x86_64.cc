#include <climits>

#include "jvm/stacks/platform/interrupted_walker.h"
#include "jvm/stacks/walk.h"

namespace seep::jvm {
namespace {

using format::Marker;

// A likely guess is trusted after this many frames. Any other must hold to the end of the stack.
constexpr int kTrialFrames = 8;
// A frame pointer further above is some older frame's, or no frame pointer at all.
constexpr uintptr_t kLargestStubFrame = 4096;
constexpr uintptr_t kLargestInterpreterFrame = 8192;

struct Guess {
  Registers frame;
  bool is_likely = false;
  const CodeBlob* running = nullptr;  // an interrupted method, of which `frame` is the caller
  bool allows_leaf_call = false;
  uintptr_t bytecode = 0;
  uintptr_t anchor = 0;  // in place of `frame`
};

class Attempt {
 public:
  Attempt(uintptr_t thread, const Registers& top, uintptr_t low, StackMemory& memory,
          FrameBuffer& stack)
      : thread_(thread), top_(top), low_(low), memory_(memory), stack_(stack) {}

  bool FromAnchor() {
    const uintptr_t anchor = thread_ + layout.thread.anchor;
    return Load<uintptr_t>(anchor + layout.anchor.sp) != 0 &&
           Try({.is_likely = true, .anchor = anchor});
  }

  // Without its anchor, a frame that has called out is read as the anchor would have it.
  bool FromCall() { return Try({.frame = top_}); }

  bool FromInterpreter() {
    const bool has_frame = top_.fp - top_.sp < kLargestInterpreterFrame;
    if (top_.interrupted == nullptr) return has_frame && Try({.frame = top_, .is_likely = true});
    const uintptr_t r13 = top_.interrupted->gregs[REG_R13];
    if (has_frame && IsBytecodeOfFrame(r13)) {
      return Try({.frame = top_, .is_likely = true, .bytecode = r13});
    }
    // On the way into a method, r13 is the caller's stack pointer. The return address is on top, in
    // rax, or under the new frame's link.
    if (r13 - top_.sp < kLargestInterpreterFrame) {
      const uintptr_t rax = top_.interrupted->gregs[REG_RAX];
      if (Try({{Word(top_.sp), r13, top_.fp}}) || Try({{rax, r13, top_.fp}})) return true;
      if (top_.fp < r13 && Try({{Word(top_.fp + kWord), r13, Word(top_.fp)}})) return true;
    }
    return (has_frame && Try({.frame = top_})) ||
           (has_frame && Try({{Word(top_.fp + kWord), Word(top_.fp - kWord), Word(top_.fp)}})) ||
           Try({WithoutFrame()});
  }

  // Compiled frames are aligned to two words, so an odd stack pointer is at the return address.
  bool FromMethod(const CodeBlob& blob) {
    const auto attempt = [&](const Registers& caller, bool is_likely) {
      return Try({.frame = caller, .is_likely = is_likely, .running = &blob});
    };
    const uintptr_t above = top_.sp + blob.frame_words() * kWord;
    if (top_.sp % (2 * kWord) != 0) {
      return attempt(WithoutFrame(), true) || attempt(Below(above + kWord), false);
    }
    if (IsBetweenLinkAndFrame()) return attempt(Below(top_.sp + 2 * kWord), true);
    // One kind of prologue stores the frame pointer last.
    return attempt(Below(above), true) || attempt({Word(above - kWord), above, top_.fp}, false) ||
           attempt(Below(top_.sp + 2 * kWord), false) || attempt(Below(above + 2 * kWord), false);
  }

  // The time goes to the stub's caller.
  bool FromStub(const CodeBlob& blob) {
    const auto attempt = [&](const Registers& caller) {
      return FollowsCall(caller.pc) && Try({.frame = caller, .allows_leaf_call = true});
    };
    // These leave old frames of a virtual thread on the stack, which would pass a trial.
    if (blob.NameStarts("StubRoutines (continuation")) return false;
    if (blob.NameStarts("nep_invoker") && Try({.frame = top_})) return true;
    if (top_.interrupted != nullptr && attempt(WithoutFrame())) return true;
    if (top_.fp - top_.sp < kLargestStubFrame && attempt(Below(top_.fp + 2 * kWord))) return true;
    if (blob.frame_words() > 0 && attempt(Below(top_.sp + blob.frame_words() * kWord))) return true;
    // It may have pushed a few registers.
    for (intptr_t pushed = 1; top_.interrupted != nullptr && pushed <= 4; ++pushed) {
      const uintptr_t slot = top_.sp + pushed * kWord;
      if (attempt({Word(slot), slot + kWord, top_.fp})) return true;
    }
    return false;
  }

 private:
  // Returns 0 for an address outside the stack.
  uintptr_t Word(uintptr_t address) const {
    uintptr_t word = 0;
    if (thread_ == 0) return recorder->read_stack(memory_, address, word) ? word : 0;
    const bool is_on_stack = address >= low_ && address % kWord == 0 &&
                             address < Load<uintptr_t>(thread_ + layout.thread.stack_base);
    return is_on_stack ? Load<uintptr_t>(address) : 0;
  }

  Registers WithoutFrame() const { return {Word(top_.sp), top_.sp + kWord, top_.fp}; }
  Registers Below(uintptr_t sp) const { return {Word(sp - kWord), sp, Word(sp - 2 * kWord)}; }

  bool IsBetweenLinkAndFrame() const {
    constexpr uint32_t kPopLink = 0x5d;
    constexpr std::array<uint32_t, 3> kAfterPushOfLink = {0xec8348, 0xec8148,  // sub rsp
                                                          0xec8b48};           // mov rbp, rsp
    if (top_.interrupted == nullptr) return false;
    const CheckedReads checked_reads;
    const uint32_t code = Peek<uint32_t>(top_.pc) & 0xffffff;
    const bool follows_push = Peek<uint8_t>(top_.pc - 1) == 0x55 ||
                              (Peek<uint32_t>(top_.pc - 4) >> 8) == kAfterPushOfLink[2];
    return (code & 0xff) == kPopLink ||
           (follows_push && std::ranges::find(kAfterPushOfLink, code) != kAfterPushOfLink.end());
  }

  // The interpreter pushes its return addresses itself.
  static bool FollowsCall(uintptr_t pc) {
    if (InInterpreter(layout, pc)) return true;
    const CheckedReads checked_reads;
    return CodeBlob::Find(layout, pc) &&
           (Peek<uint8_t>(pc - 5) == 0xe8 || (Peek<uint16_t>(pc - 2) & 0xf8ff) == 0xd0ff);
  }

  bool IsBytecodeOfFrame(uintptr_t bytecode) const {
    const CheckedReads checked_reads;
    const uintptr_t method = Word(top_.fp + slots::kInterpreterMethod * kWord);
    return method != 0 && bytecode - MethodMetadata(layout, method).bytecodes() <= UINT16_MAX;
  }

  void Follow(const Guess& guess, Walk& walk) const {
    if (guess.anchor != 0) return walk.FromAnchor(guess.anchor);
    if (guess.allows_leaf_call) walk.AllowLeafCall();
    walk.SetRunningBytecode(guess.bytecode);
    const uintptr_t instruction = top_.interrupted != nullptr ? top_.pc : top_.pc - 1;
    if (guess.running == nullptr || walk.PushRunning(*guess.running, instruction)) {
      walk.From(guess.frame);
    }
  }

  bool Holds(const Guess& guess) {
    const uint32_t size = stack_.size();
    CheckedReads checked_reads;
    Walk trial(thread_, low_, memory_, stack_);
    trial.MakeTrial(guess.is_likely ? kTrialFrames : INT_MAX);
    Follow(guess, trial);
    stack_.Truncate(size);
    return !trial.has_failed() && !checked_reads.TakeRefusal();
  }

  bool Try(const Guess& guess) {
    if (!Holds(guess)) return false;
    Walk walk(thread_, low_, memory_, stack_);
    Follow(guess, walk);
    return true;
  }

  uintptr_t thread_;  // 0 for a copy
  Registers top_;     // the innermost frame of generated code
  uintptr_t low_;
  StackMemory& memory_;
  FrameBuffer& stack_;
};

}  // namespace

bool WalkInterruptedFrames(const mcontext_t& context, WalkEnd end, Registers& registers,
                           StackMemory& memory, FrameBuffer& stack) {
  const uintptr_t sp = InterruptedRegisters(context).sp;
  std::optional<CodeBlob> blob;
  bool is_method = false;
  if (const CheckedReads checked_reads; end == WalkEnd::kGeneratedCode) {
    if (const auto found = CodeBlob::Find(layout, registers.pc)) blob.emplace(*found);
    is_method = blob && (blob->IsCompiledMethod() || blob->IsNativeMethod());
  }
  const bool is_interpreted = blob && InInterpreter(layout, registers.pc);
  // The collector's threads run stubs too.
  const uintptr_t thread = java_threads.Current(layout, memory, sp, is_method || is_interpreted);
  if (thread == 0) return false;
  if (!blob && Load<uintptr_t>(thread + layout.thread.anchor + layout.anchor.sp) == 0) return false;
  if (!blob) MarkEnd(end, stack);

  const bool is_on_own_stack = Load<uintptr_t>(thread + layout.thread.stack_base) - sp <
                               Load<uintptr_t>(thread + layout.thread.stack_size);
  const bool is_deoptimizing = Load<uintptr_t>(thread + layout.thread.deoptimized_frames) != 0;
  Attempt attempt(thread, registers, sp, memory, stack);
  // Generated code sets an anchor a moment before the call that makes it true.
  const bool is_in_call = registers.interrupted == nullptr;
  const auto from_top = [&] {
    if (is_interpreted) return attempt.FromInterpreter();
    return is_method ? attempt.FromMethod(*blob) : attempt.FromStub(*blob);
  };
  const bool is_walked = is_on_own_stack && !is_deoptimizing &&
                         ((is_in_call && attempt.FromAnchor()) || (blob && from_top()) ||
                          (!is_in_call && attempt.FromAnchor()));
  if (!is_walked) stack.End(Marker::kJavaNotWalked);
  return true;
}

bool WalkCopiedFrames(const Registers& registers, bool is_in_call, StackMemory& memory,
                      FrameBuffer& stack) {
  const CheckedReads checked_reads(memory.copy());
  const auto blob = CodeBlob::Find(layout, registers.pc);
  if (!blob) return false;
  // The kernel has given no other registers.
  const mcontext_t unknown{};
  Registers top{registers.pc, registers.sp, registers.fp};
  if (!is_in_call) top.interrupted = &unknown;
  Attempt attempt(0, top, registers.sp, memory, stack);
  const auto from_top = [&] {
    if (blob->NameStarts("DeoptimizationBlob") || blob->NameStarts("UncommonTrapBlob"))
      return false;
    if (InInterpreter(layout, top.pc)) return attempt.FromInterpreter();
    if (is_in_call && blob->frame_words() > 0 && attempt.FromCall()) return true;
    const bool is_method = blob->IsCompiledMethod() || blob->IsNativeMethod();
    return is_method ? attempt.FromMethod(*blob) : attempt.FromStub(*blob);
  };
  if (!from_top()) stack.End(Marker::kJavaNotWalked);
  return true;
}

}  // namespace seep::jvm
