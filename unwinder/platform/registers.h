// The registers that a walk starts from, and how to get them.
#pragma once

#include <cstddef>

#include "interpose/base/system.h"

#if defined(__aarch64__)
#include "unwinder/platform/registers_aarch64.h"
#else
#include "unwinder/platform/registers_x86_64.h"
#endif

namespace seep {

// A frame that is waiting for a call to return, or that was stopped at any instruction.
struct Registers {
  uintptr_t pc = 0;  // the return address, unless `is_exact`
  uintptr_t sp = 0;
  uintptr_t fp = 0;
  std::array<uintptr_t, kOtherCalleeSavedRegisters.size()> others{};
  bool others_known = false;
  bool is_exact = false;  // `pc` is the next instruction to run
  uintptr_t link = 0;     // the link register, if the CPU has one and it is known
  const mcontext_t* interrupted = nullptr;
};
static_assert(offsetof(Registers, others) == 3 * sizeof(uintptr_t));

inline uintptr_t InterruptedRegister(const mcontext_t& context, unsigned number) {
  return Load<uintptr_t>(reinterpret_cast<uintptr_t>(&context) + PlaceInContext(number));
}

inline Registers InterruptedRegisters(const mcontext_t& context) {
  return {.pc = InterruptedRegister(context, kProgramCounterRegister),
          .sp = InterruptedRegister(context, kStackPointerRegister),
          .fp = InterruptedRegister(context, kFramePointerRegister),
          .is_exact = true,
          .link = kHasLinkRegister ? InterruptedRegister(context, kReturnAddressRegister) : 0,
          .interrupted = &context};
}

// Describes the calling function, and holds for as long as that one runs.
[[gnu::always_inline]] inline void CaptureRegisters(Registers& registers) {
  StoreRegisters(&registers);
  registers.others_known = true;
}

}  // namespace seep
