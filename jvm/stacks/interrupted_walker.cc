#include "jvm/stacks/interrupted_walker.h"

#include "jvm/stacks/top_frame.h"

namespace seep::jvm {

using format::Marker;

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
  TopFrame top_frame(thread, registers, sp, memory, stack);
  // Generated code sets an anchor a moment before the call that makes it true.
  const bool is_in_call = registers.interrupted == nullptr;
  const auto from_top = [&] {
    if (is_interpreted) return top_frame.FromInterpreter();
    return is_method ? top_frame.FromMethod(*blob) : top_frame.FromStub(*blob);
  };
  const bool is_walked = is_on_own_stack && !is_deoptimizing &&
                         ((is_in_call && top_frame.FromAnchor()) || (blob && from_top()) ||
                          (!is_in_call && top_frame.FromAnchor()));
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
  Registers top = registers;
  if (!is_in_call) top.interrupted = &unknown;
  TopFrame top_frame(0, top, registers.sp, memory, stack);
  const auto from_top = [&] {
    if (blob->NameStarts("DeoptimizationBlob") || blob->NameStarts("UncommonTrapBlob"))
      return false;
    if (InInterpreter(layout, top.pc)) return top_frame.FromInterpreter();
    if (is_in_call && blob->frame_words() > 0 && top_frame.FromCall()) return true;
    const bool is_method = blob->IsCompiledMethod() || blob->IsNativeMethod();
    return is_method ? top_frame.FromMethod(*blob) : top_frame.FromStub(*blob);
  };
  if (!from_top()) stack.End(Marker::kJavaNotWalked);
  return true;
}

}  // namespace seep::jvm
