// What registers.h needs to know about x86-64.
#pragma once

#include <sys/ucontext.h>

#include <array>
#include <cstddef>
#include <string_view>

#include "interpose/platform/cpu.h"

namespace seep {

inline constexpr unsigned kRegisterCount = 17;  // no frame is found through the others
inline constexpr std::array<unsigned, 5> kOtherCalleeSavedRegisters = {3, 12, 13, 14, 15};

// A signal handler returns to this code, with the context this far above the stack pointer.
inline constexpr std::string_view kSignalReturnCode("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9);
inline constexpr size_t kContextAboveStackPointer = offsetof(ucontext_t, uc_mcontext);

// Returns the offset in a signal's context of the register with this number in DWARF.
inline size_t PlaceInContext(unsigned number) {
  constexpr std::array<uint8_t, kRegisterCount> kPlaces = {
      REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
      REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  return kPlaces[number] * sizeof(greg_t);
}

// Stores the program counter, the stack pointer, the frame pointer and the others.
[[gnu::always_inline]] inline void StoreRegisters(void* words) {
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
      : "D"(words)
      : "rax", "memory");
}

}  // namespace seep
