#include "interpose/collect/spare_stacks.h"

#include "interpose/base/platform/stack_switch.h"
#include "interpose/base/signal_block.h"
#include "unwinder/stack_memory.h"

namespace seep {
namespace {

constexpr uintptr_t kRoomForSample = 6 << 10;

constinit thread_local const Registers* origin = nullptr;

}  // namespace

const Registers* SpareStacks::Origin() { return origin; }

bool SpareStacks::Run(const void* work, Function call) {
  const ObjectPool<Stack>::Lease stack(stacks_);
  if (stack.get() != nullptr) seep_call_on_stack(work, call, stack.get() + 1);
  return stack.get() != nullptr;
}

[[gnu::noinline]] bool SpareStacks::RunAside(const void* work, Function call) {
  const SignalBlock no_signals;
  Registers registers;
  CaptureRegisters(registers);
  origin = &registers;
  const bool has_run = Run(work, call);
  origin = nullptr;
  return has_run;
}

void SpareStacks::RunWithRoom(const void* work, Function call) {
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  if (IsOnThreadStack(here - kRoomForSample, here) || !RunAside(work, call)) call(work);
}

}  // namespace seep
