#include "interpose/collect/sample_stack.h"

#include <array>
#include <atomic>
#include <csignal>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"
#include "interpose/collect/runtime_agent.h"
#include "interpose/collect/spare_stacks.h"
#include "unwinder/native_walk.h"

namespace seep {
namespace {

constexpr format::Frame kNoStack(format::Marker::kCutShort);

// A signal stack may be an array on the thread's own stack, which then seems to have room.
bool IsOnTightSignalStack() {
  constexpr uintptr_t kRoomForWalk = 6 << 10;
  stack_t signal_stack{};
  Syscall(SYS_sigaltstack, nullptr, &signal_stack);
  return (signal_stack.ss_flags & SS_ONSTACK) != 0 &&
         reinterpret_cast<uintptr_t>(&signal_stack) -
                 reinterpret_cast<uintptr_t>(signal_stack.ss_sp) <
             kRoomForWalk;
}

bool MayHaveManagedCaller(WalkEnd end) {
  return end == WalkEnd::kGeneratedCode || end == WalkEnd::kCutShort;
}

[[gnu::noinline]] void Walk(FrameBuffer& stack, bool is_trusted) {
  Registers registers;
  CaptureRegisters(registers);
  if (const Registers* origin = SpareStacks::Origin()) registers = *origin;
  StackMemory memory(registers.sp);
  if (!is_trusted) memory.Distrust();
  const WalkEnd end = WalkNative(registers, memory, stack);
  const ManagedWalker walker = runtime_agent.walker.load(std::memory_order_acquire);
  if (MayHaveManagedCaller(end) && walker != nullptr && walker(end, registers, memory, stack))
    return;
  MarkEnd(end, stack);
}

void WalkCopy(ThreadCopy& thread, const Registers& top, FrameBuffer& stack) {
  Registers registers = top;
  StackMemory memory(thread);
  const WalkEnd end = WalkNative(registers, memory, stack);
  const bool is_in_call = registers.sp != top.sp || registers.pc != top.pc;
  const CopyWalker walker = runtime_agent.copy_walker.load(std::memory_order_acquire);
  if (end == WalkEnd::kGeneratedCode && walker != nullptr &&
      walker(registers, is_in_call, memory, stack))
    return;
  MarkEnd(end, stack);
}

}  // namespace

SampleStack::SampleStack(FrameBufferPool& buffers, format::Frame leaf, Place place)
    : buffer_(buffers) {
  if (buffer_.get() == nullptr) return;
  FrameBuffer& stack = *buffer_.get();
  stack.Truncate(0);
  if (!stack.Push(leaf)) return;

  if (place == kPerhapsInHandler && IsOnTightSignalStack()) {
    stack.End(format::Marker::kCutShort);
  } else {
    Walk(stack, place != kAnywhere);
  }
}

SampleStack::SampleStack(FrameBufferPool& buffers, const mcontext_t& interrupted)
    : buffer_(buffers) {
  if (buffer_.get() == nullptr) return;
  FrameBuffer& stack = *buffer_.get();
  stack.Truncate(0);
  Registers registers = InterruptedRegisters(interrupted);
  StackMemory memory(registers.sp);
  const WalkEnd end = WalkNative(registers, memory, stack);
  const InterruptedWalker walker = runtime_agent.interrupted_walker.load(std::memory_order_acquire);
  if (MayHaveManagedCaller(end) && walker != nullptr &&
      walker(interrupted, end, registers, memory, stack)) {
    if (stack.size() == 0) stack.End(format::Marker::kJavaNotWalked);
    return;
  }
  MarkEnd(end, stack);
}

SampleStack::SampleStack(FrameBufferPool& buffers, std::span<const format::Frame> inner,
                         ThreadCopy& thread, Registers top)
    : buffer_(buffers) {
  if (buffer_.get() == nullptr) return;
  FrameBuffer& stack = *buffer_.get();
  stack.Truncate(0);
  for (const format::Frame frame : inner) {
    if (!stack.Push(frame)) return;
  }
  const fork_gate::Guard no_fork;
  if (!no_fork || top.pc == 0) {
    stack.End(format::Marker::kMissed);
    return;
  }
  // No module can be unloaded during a visit, so its unwind tables stay.
  ForEachModule([&](const dl_phdr_info&) {
    WalkCopy(thread, top, stack);
    return true;
  });
}

void SampleStack::Prepend(format::Frame leaf) {
  if (buffer_.get() != nullptr) buffer_.get()->Prepend(leaf);
}

void SampleStack::SkipToJava(size_t java_frames) {
  auto kept = std::ranges::find(frames(), format::Frame::Kind::kJava, &format::Frame::kind);
  if (kept == frames().end()) return;
  for (; java_frames > 0 && kept + 1 != frames().end(); --java_frames) ++kept;
  buffer_.get()->Erase(1, kept - frames().begin());
}

std::span<const format::Frame> SampleStack::frames() const {
  return buffer_.get() != nullptr ? buffer_.get()->frames() : std::span(&kNoStack, 1);
}

}  // namespace seep
