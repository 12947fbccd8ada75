// What unwinding needs to know about x86-64.
#pragma once

#include <sys/ucontext.h>

#include <array>
#include <cstdint>

namespace seep {

// DWARF's numbers, from the System V psABI.
inline constexpr unsigned kFramePointerRegister = 6;
inline constexpr unsigned kStackPointerRegister = 7;
inline constexpr unsigned kReturnAddressRegister = 16;
inline constexpr unsigned kRegisterCount = 17;  // no frame is found through the others
inline constexpr std::array<unsigned, 5> kOtherCalleeSavedRegisters = {3, 12, 13, 14, 15};

// A call pushes its return address, so that lies this far from the CFA in an ordinary frame.
inline constexpr int kReturnAddressFromCfa = -8;

// A frame that is waiting for a call to return, or for a signal handler.
struct Registers {
  uintptr_t pc = 0;  // the return address
  uintptr_t sp = 0;
  uintptr_t fp = 0;
  std::array<uintptr_t, kOtherCalleeSavedRegisters.size()> others{};
  bool others_known = false;
  const mcontext_t* interrupted = nullptr;  // if so, `pc` is the next instruction to run
};

// Where a signal's context has each register, in the order of DWARF's numbers.
inline constexpr std::array<int, kRegisterCount> kPlacesInContext = {
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
    REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

inline uintptr_t InterruptedRegister(const mcontext_t& context, unsigned number) {
  return context.gregs[kPlacesInContext[number]];
}

inline Registers InterruptedRegisters(const mcontext_t& context) {
  return {.pc = static_cast<uintptr_t>(context.gregs[REG_RIP]),
          .sp = static_cast<uintptr_t>(context.gregs[REG_RSP]),
          .fp = static_cast<uintptr_t>(context.gregs[REG_RBP]),
          .interrupted = &context};
}

// Describes the calling function, and holds for as long as that one runs.
[[gnu::always_inline]] inline void CaptureRegisters(Registers& registers) {
  asm volatile(
      "mov %%rsp, 8(%0)\n"
      "mov %%rbp, 16(%0)\n"
      "mov %%rbx, 24(%0)\n"
      "mov %%r12, 32(%0)\n"
      "mov %%r13, 40(%0)\n"
      "mov %%r14, 48(%0)\n"
      "mov %%r15, 56(%0)\n"
      "lea 0(%%rip), %%rax\n"
      "mov %%rax, 0(%0)\n"
      :
      : "D"(&registers)
      : "rax", "memory");
  registers.others_known = true;
}

}  // namespace seep
