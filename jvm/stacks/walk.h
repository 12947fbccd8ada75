// Steps through a Java thread's frames, on that thread or in a copy of it. Safe inside malloc and
// in a signal handler, given a frame to start from that is whole.
#pragma once

#include "interpose/platform/cpu.h"
#include "jvm/stacks/java_thread.h"
#include "jvm/stacks/method_names.h"
#include "jvm/stacks/platform/frame_slots.h"
#include "jvm/vm/code_cache.h"
#include "jvm/vm/method_metadata.h"
#include "jvm/vm/recorder.h"
#include "jvm/vm/stack_chunks.h"

namespace seep::jvm {

// These are set once, before a walker is registered.
inline constinit VmLayout layout{};
inline constinit JavaThreads java_threads;

inline constexpr intptr_t kWord = sizeof(uintptr_t);

// Each step returns whether to go on. One that stops early has said why in the stack.
class Walk {
 public:
  using Marker = format::Marker;

  // A trial of so many frames goes as far as a walk can. A thread's stack may have a million more.
  static constexpr int kAllFrames = FrameBuffer::kMaxDepth;

  // Reads nothing of the stack below `low`. `thread` is 0 if `memory` is a copy.
  Walk(uintptr_t thread, uintptr_t low, StackMemory& memory, FrameBuffer& stack)
      : memory_(memory),
        stack_(stack),
        thread_(thread),
        low_(low),
        high_(thread == 0 ? UINTPTR_MAX : Peek<uintptr_t>(thread + layout.thread.stack_base)),
        may_be_unpacking_(thread != 0 &&
                          Peek<uintptr_t>(thread + layout.thread.deoptimized_frames) != 0) {}

  // Calls start(*this), which reads all that a walk of so many frames would, but checks each read
  // and names no method. Returns whether the real walk is safe.
  template <typename Start>
  bool Try(int frames, Start start) {
    const uint32_t size = stack_.size();
    CheckedReads checked_reads;
    is_trial_ = true;
    frames_left_ = frames;
    start(*this);
    stack_.Truncate(size);
    return !has_failed_ && !checked_reads.TakeRefusal();
  }
  bool has_compiled_frame() const { return has_compiled_frame_; }

  // The first frame may have called a stub or a leaf function, for which the JVM records nothing.
  void AllowLeafCall() { allows_leaf_call_ = true; }

  // For a method that was interrupted, and whose frame the caller steps over.
  bool PushRunning(const CodeBlob& blob, uintptr_t pc) {
    const uint32_t scope = blob.IsCompiledMethod() ? blob.ScopeAround(pc) : 0;
    return scope != 0 ? PushScopesFrom(blob, scope) : Push(blob.method(), kNoBytecode);
  }

  // The interpreter keeps its place in a register, and stores it only for a call.
  void SetRunningBytecode(uintptr_t bytecode) { running_bytecode_ = bytecode; }

  void From(const Registers& frame) {
    pc_ = frame.pc;
    sp_ = frame.sp;
    fp_ = frame.fp;
    Run();
  }
  void FromAnchor(uintptr_t anchor) {
    if (MoveToAnchor(anchor)) Run();
  }

 private:
  static constexpr intptr_t kNoBytecode = -2;

  // A copy that ends after this many frames is of a deep stack, and not of a wrong guess.
  static constexpr int kStepsBeforeEndOfCopy = 8;

  void Run() {
    first_pc_ = pc_;
    // The walk must move up the stack, even over frames that add nothing to it. The stack pointer
    // need not: on AArch64, a frame may lie in room that an interpreted caller has reserved.
    for (uintptr_t previous_link = link_ = 0; Step(); previous_link = link_) {
      if (link_ <= previous_link) return static_cast<void>(Stop(Marker::kJavaNotWalked));
      if (is_trial_ && --frames_left_ == 0) return;
      if (++steps_ == 1) second_pc_ = pc_;
      allows_leaf_call_ = false;
    }
  }

  bool Stop(Marker reason) {
    has_failed_ |= reason == Marker::kJavaNotWalked;
    stack_.End(reason);
    return false;
  }

  bool OnStack(uintptr_t address) const {
    return address >= low_ && address < high_ && address % kWord == 0;
  }
  bool Read(uintptr_t base, intptr_t slot, uintptr_t& word) {
    const uintptr_t address = base + slot * kWord;
    if (chunks_ != nullptr) return chunks_->Read(address, word) || Stop(Marker::kJavaNotWalked);
    if (!OnStack(address)) return Stop(Marker::kJavaNotWalked);
    if (thread_ != 0) {
      word = Peek<uintptr_t>(address);
      return true;
    }
    return recorder->read_stack(memory_, address, word) ||
           Stop(steps_ >= kStepsBeforeEndOfCopy && memory_.copy()->IsBeyond(address)
                    ? Marker::kTooDeep
                    : Marker::kJavaNotWalked);
  }

  bool ReadReturnAddress(uintptr_t base, intptr_t slot, uintptr_t& address) {
    if (!Read(base, slot, address)) return false;
    address = StripSignature(address);
    return true;
  }

  // A frame's link holds its caller's frame pointer, and then the return address.
  bool FollowLink(uintptr_t link, uintptr_t& pc, uintptr_t& fp) {
    link_ = link;
    return ReadReturnAddress(link, slots::kReturnAddress, pc) && Read(link, slots::kCallerFp, fp);
  }

  // An anchor is where the JVM notes the last Java frame when a thread leaves Java code.
  bool MoveToAnchor(uintptr_t anchor) {
    sp_ = Peek<uintptr_t>(anchor + layout.anchor.sp);
    pc_ = Peek<uintptr_t>(anchor + layout.anchor.pc);
    fp_ = Peek<uintptr_t>(anchor + layout.anchor.fp);
    return pc_ != 0 || ReadReturnAddress(sp_, -1, pc_);
  }

  bool Step() {
    if (InInterpreter(layout, pc_)) {
      return may_be_unpacking_ ? Stop(Marker::kJavaNotWalked) : StepInterpreted();
    }
    if (pc_ == Peek<uintptr_t>(layout.interpreter.call_stub_return_address)) {
      uintptr_t wrapper = 0;
      return Read(fp_, slots::kEntryCallWrapper, wrapper) &&
             StepThroughNative(wrapper + layout.anchor.in_call_wrapper);
    }
    const auto blob = CodeBlob::Find(layout, pc_);
    if (!blob) return Stop(Marker::kJavaNotWalked);
    if (blob->IsCompiledMethod()) {
      may_be_unpacking_ = false;
      has_compiled_frame_ = true;
      if (!PushScopes(*blob)) return false;
    } else if (blob->IsNativeMethod()) {
      // A virtual thread begins here. What follows belongs to its carrier.
      if (IsOfContinuation(blob->method(), "enterSpecial")) return false;
      if (!Push(blob->method(), 0)) return false;
    } else if (blob->NameStarts("upcall_stub")) {
      return StepThroughNative(sp_ + blob->upcall_frame_data());
    } else if (blob->NameStarts("StubRoutines (continuation")) {
      return !is_trial_ && PushChunks() ? false : Stop(Marker::kVirtualThread);
    }
    if (blob->frame_words() <= 0) return Stop(Marker::kJavaNotWalked);
    sp_ += blob->frame_words() * kWord;
    return FollowLink(sp_ - slots::kCallerSp * kWord, pc_, fp_);
  }

  // In a chunk, the links of interpreted frames count in words from where they are.
  bool StepInChunk(uintptr_t& caller_sp) {
    uintptr_t link = 0;
    if (!ReadReturnAddress(caller_sp, -1, pc_) || !Read(caller_sp, -2, link)) return false;
    if (InInterpreter(layout, pc_)) {
      uintptr_t distance = 0;
      fp_ = caller_sp + (link - 2) * kWord;
      if (!PushInterpreted() || !Read(fp_, slots::kInterpreterCallerSp, distance)) return false;
      uintptr_t locals = 0;
      if (!Read(fp_, slots::kInterpreterLocals, locals)) return false;
      const bool is_last = fp_ + (locals + 1) * kWord >= chunks_->end();
      sp_ = is_last ? chunks_->end() : fp_ + distance * kWord;
      caller_sp = is_last ? sp_ : fp_ + slots::kCallerSp * kWord;
      return true;
    }
    const auto blob = CodeBlob::Find(layout, pc_);
    if (!blob || blob->frame_words() <= 0) return Stop(Marker::kJavaNotWalked);
    if (blob->IsCompiledMethod() && !PushScopes(*blob)) return false;
    if (blob->IsNativeMethod() && !Push(blob->method(), 0)) return false;
    caller_sp = sp_ += blob->frame_words() * kWord;
    return true;
  }

  bool RunThroughChunks() {
    StackChunks chunks(thread_);
    chunks_ = &chunks;
    bool goes_on = true;
    for (bool is_youngest = true; goes_on && chunks.Next(); is_youngest = false) {
      uintptr_t caller_sp = sp_ = chunks.sp();
      // During a yield, the same frames are both on the stack and in the chunk.
      if (is_youngest &&
          (!ReadReturnAddress(sp_, -1, pc_) || pc_ == first_pc_ || pc_ == second_pc_))
        break;
      while (goes_on && caller_sp + slots::kCallerSp * kWord < chunks.end()) {
        const uintptr_t previous_sp = caller_sp;
        goes_on = StepInChunk(caller_sp) && caller_sp > previous_sp &&
                  ++steps_ < 2 * static_cast<int>(FrameBuffer::kMaxDepth);
      }
    }
    chunks_ = nullptr;
    return goes_on;
  }

  // Appends the older frames of a virtual thread, if a trial leads to its first method.
  [[gnu::noinline]] bool PushChunks() {
    if (thread_ == 0) return false;
    const uint32_t size = stack_.size();
    const CheckedReads checked_reads;
    Walk trial = *this;
    trial.last_method_ = 0;
    const auto to_first_method = [](Walk& walk) {
      walk.has_failed_ = !walk.RunThroughChunks() || walk.last_method_ == 0 ||
                         !IsOfContinuation(walk.last_method_, "enter");
    };
    if (!trial.Try(kAllFrames, to_first_method)) return false;
    if (RunThroughChunks() && last_method_ == trial.last_method_) return true;
    if (stack_.frames().back() == format::Frame(Marker::kTooDeep)) return true;
    stack_.Truncate(size);
    return false;
  }

  static bool IsOfContinuation(uintptr_t method, std::string_view name) {
    const MethodMetadata metadata(layout, method);
    return metadata.name() == name && metadata.class_name() == "jdk/internal/vm/Continuation";
  }

  bool StepInterpreted() {
    return PushInterpreted() && Read(fp_, slots::kInterpreterCallerSp, sp_) &&
           FollowLink(fp_, pc_, fp_);
  }

  bool PushInterpreted() {
    uintptr_t method = 0;
    uintptr_t bytecode = 0;
    const int bytecode_slot =
        layout.is_jdk8 ? slots::kInterpreterBytecodeInJdk8 : slots::kInterpreterBytecode;
    if (!Read(fp_, slots::kInterpreterMethod, method) || !Read(fp_, bytecode_slot, bytecode)) {
      return false;
    }
    if (running_bytecode_ != 0) bytecode = std::exchange(running_bytecode_, 0);
    if (!IsPlausible(method)) return Stop(Marker::kJavaNotWalked);
    const uintptr_t start = MethodMetadata(layout, method).bytecodes();
    // During a collection, JDK 8 keeps the index there in place of the pointer.
    const bool is_index = layout.is_jdk8 && bytecode != 0 && bytecode <= UINT16_MAX;
    return Push(method, static_cast<intptr_t>(is_index ? bytecode : bytecode - start));
  }

  // Java was called from native code, which may itself have been called from Java.
  bool StepThroughNative(uintptr_t older_anchor) {
    Registers caller{.sp = fp_ + slots::kCallerSp * kWord};
    if (!OnStack(older_anchor)) return Stop(Marker::kJavaNotWalked);
    if (!FollowLink(fp_, caller.pc, caller.fp)) return false;
    const WalkEnd end = recorder->walk_native(caller, memory_, stack_);
    // A copy may end before the anchor.
    uintptr_t older_sp = 0;
    const bool has_older =
        thread_ != 0 ? Peek<uintptr_t>(older_anchor + layout.anchor.sp) != 0
                     : recorder->read_stack(memory_, older_anchor + layout.anchor.sp, older_sp) &&
                           older_sp != 0;
    if (!has_older || end != WalkEnd::kGeneratedCode) MarkEnd(end, stack_);
    return has_older && end != WalkEnd::kTooDeep && MoveToAnchor(older_anchor);
  }

  bool PushScopes(const CodeBlob& blob) {
    uintptr_t pc = pc_;
    if (blob.IsDeoptHandler(pc) && !Read(sp_ + blob.original_pc_slot(), 0, pc)) return false;
    const uint32_t scope = blob.ScopeAt(pc);
    if (scope != 0) return PushScopesFrom(blob, scope);
    return allows_leaf_call_ ? PushRunning(blob, pc - 1) : Stop(Marker::kJavaNotWalked);
  }

  // A caller's scope is always written first.
  bool PushScopesFrom(const CodeBlob& blob, uint32_t next) {
    while (next != 0) {
      const Scope scope = blob.ReadScope(next);
      if (!IsPlausible(scope.method) || scope.caller >= next) return Stop(Marker::kJavaNotWalked);
      if (!Push(scope.method, scope.bytecode_index)) return false;
      next = scope.caller;
    }
    return true;
  }

  static bool IsPlausible(uintptr_t method) {
    return method > kSmallestPageBytes && method % kWord == 0;
  }

  bool Push(uintptr_t method, intptr_t bytecode_index) {
    const MethodMetadata metadata(layout, method);
    if (is_trial_) {
      last_method_ = method;
      // A trial makes these reads too, so that they are checked.
      static_cast<void>(metadata.source_file());
      static_cast<void>(metadata.LineAt(bytecode_index));
      return (!metadata.name().empty() && !metadata.class_name().empty()) ||
             Stop(Marker::kJavaNotWalked);
    }
    if (method != last_method_) {
      last_method_ = method;
      last_text_ =
          method_names.Intern(metadata.class_name(), metadata.name(), metadata.source_file());
    }
    return MethodNames::Push(last_text_, metadata.LineAt(bytecode_index), stack_) ||
           Stop(Marker::kTooDeep);
  }

  StackMemory& memory_;
  FrameBuffer& stack_;
  uintptr_t thread_;
  StackChunks* chunks_ = nullptr;  // while the frames come from those
  uintptr_t low_;
  uintptr_t high_;
  // Deoptimisation replaces a compiled frame by interpreted ones, which are filled in last. The
  // stack is whole for as long as the compiled frame is still on top.
  bool may_be_unpacking_;
  bool allows_leaf_call_ = false;
  bool is_trial_ = false;
  bool has_failed_ = false;
  bool has_compiled_frame_ = false;
  int frames_left_ = 0;
  int steps_ = 0;
  uintptr_t first_pc_ = 0;
  uintptr_t second_pc_ = 0;
  uintptr_t running_bytecode_ = 0;
  uintptr_t pc_ = 0;
  uintptr_t sp_ = 0;
  uintptr_t fp_ = 0;
  uintptr_t link_ = 0;  // of the frame that was left last
  uintptr_t last_method_ = 0;
  uint32_t last_text_ = 0;
};

}  // namespace seep::jvm
