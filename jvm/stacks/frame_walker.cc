#include "jvm/stacks/frame_walker.h"

#include "jvm/stacks/interrupted_walker.h"
#include "jvm/stacks/walk.h"

namespace seep::jvm {
namespace {

using format::Marker;

[[gnu::noinline]] bool HoldsInTrial(uintptr_t thread, uintptr_t low, StackMemory& memory,
                                    FrameBuffer& stack) {
  constexpr int kFramesToTry = 8;
  return Walk(thread, low, memory, stack).Try(kFramesToTry, [thread](Walk& trial) {
    trial.FromAnchor(thread + layout.thread.anchor);
  }) && Load<uintptr_t>(thread + layout.thread.deoptimized_frames) == 0;
}

bool WalkJavaFrames(WalkEnd end, Registers& registers, StackMemory& memory, FrameBuffer& stack) {
  const auto low = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const auto caller =
      end == WalkEnd::kGeneratedCode ? CodeBlob::Find(layout, registers.pc) : std::nullopt;
  const uintptr_t thread = java_threads.Current(layout, memory, low, caller.has_value());
  if (thread == 0) return false;
  const uintptr_t anchor = thread + layout.thread.anchor;
  const bool anchored = Load<uintptr_t>(anchor + layout.anchor.sp) != 0;
  if (!anchored && !caller) return false;
  if (!caller) MarkEnd(end, stack);

  // Native code may have switched stacks, and then nothing bounds the reads.
  const uintptr_t used = Load<uintptr_t>(thread + layout.thread.stack_base) - low;
  const bool walkable = used < Load<uintptr_t>(thread + layout.thread.stack_size);
  if (walkable && anchored && (memory.is_trusted() || HoldsInTrial(thread, low, memory, stack))) {
    Walk(thread, low, memory, stack).FromAnchor(anchor);
  } else if (walkable && !anchored && memory.is_trusted() && caller->NameStarts("nep_invoker")) {
    // A critical downcall sets no anchor. Other such calls leave frames that are not safe to read.
    Walk(thread, low, memory, stack).From(registers);
  } else {
    stack.End(Marker::kJavaNotWalked);
  }
  return true;
}

}  // namespace

TrialWalk TryFrameWalker(const VmLayout& vm_layout, FrameBuffer& stack) {
  layout = vm_layout;
  const auto low = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  StackMemory memory(low);
  const uintptr_t thread = java_threads.Current(layout, memory, low, true);
  if (thread == 0) return TrialWalk::kFailed;
  const CheckedReads checked_reads;
  const auto from_anchor = [thread](Walk& walk) { walk.FromAnchor(thread + layout.thread.anchor); };
  Walk trial(thread, low, memory, stack);
  if (!trial.Try(Walk::kAllFrames, from_anchor)) return TrialWalk::kFailed;
  stack.Truncate(0);
  Walk(thread, low, memory, stack).FromAnchor(thread + layout.thread.anchor);
  return trial.has_compiled_frame() ? TrialWalk::kCompiled : TrialWalk::kInterpreted;
}

void StartFrameWalker(const VmLayout& vm_layout) {
  layout = vm_layout;
  recorder->set_walker(WalkJavaFrames);
  recorder->set_interrupted_walker(WalkInterruptedFrames);
  recorder->set_copy_walker(WalkCopiedFrames);
}

}  // namespace seep::jvm
