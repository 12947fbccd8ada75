// What registers.h needs to know about AArch64.
#pragma once

#include <sys/ucontext.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <string_view>

#include "interpose/platform/cpu.h"

namespace seep {

inline constexpr unsigned kRegisterCount = 33;  // no frame is found through the others
inline constexpr std::array<unsigned, 10> kOtherCalleeSavedRegisters = {19, 20, 21, 22, 23,
                                                                        24, 25, 26, 27, 28};

// A signal handler returns to this code, with the context this far above the stack pointer.
inline constexpr std::string_view kSignalReturnCode("\x68\x11\x80\xd2\x01\0\0\xd4", 8);
inline constexpr size_t kContextAboveStackPointer =
    sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);

// Returns the offset in a signal's context of the register with this number in DWARF.
inline size_t PlaceInContext(unsigned number) {
  return offsetof(mcontext_t, regs) + number * sizeof(uintptr_t);
}

// Stores the program counter, the stack pointer, the frame pointer and the others. It changes the
// link register, so the function has saved that before.
[[gnu::always_inline]] inline void StoreRegisters(void* words) {
  asm volatile(
      "stp x29, x19, [%0, #16]\n"
      "stp x20, x21, [%0, #32]\n"
      "stp x22, x23, [%0, #48]\n"
      "stp x24, x25, [%0, #64]\n"
      "stp x26, x27, [%0, #80]\n"
      "str x28, [%0, #96]\n"
      "mov x16, sp\n"
      "adr x30, .\n"
      "stp x30, x16, [%0]\n"
      :
      : "r"(words)
      : "x16", "x30", "memory");
}

}  // namespace seep
