// What cpu.h promises, for AArch64.
#pragma once

#include <unistd.h>

#include <cstdint>

namespace seep {

// A kernel has pages of 4, 16 or 64 KiB. The loader has told libc before any hook runs.
inline uintptr_t PageBytes() { return getpagesize(); }

// Addresses in user space have no higher bits than these, unless the program asks for them.
inline constexpr uintptr_t kAddressMask = (uintptr_t{1} << 48) - 1;

// __builtin_unwind_init() makes a function save its registers above its frame address.
inline constexpr uintptr_t kPushedRegisterBytes = 0;

// The control register in the high half, and the flags in the low one.
using FloatingPointState = uint64_t;
inline constexpr FloatingPointState kDefaultFloatingPoint = 0;
inline FloatingPointState ExchangeFloatingPoint(FloatingPointState state) {
  uint64_t control = 0;
  uint64_t flags = 0;
  asm volatile("mrs %0, fpcr\nmrs %1, fpsr" : "=r"(control), "=r"(flags) : : "memory");
  // Writing the control register drains the pipeline.
  if (control != state >> 32) asm volatile("msr fpcr, %0" : : "r"(state >> 32) : "memory");
  asm volatile("msr fpsr, %0" : : "r"(state & UINT32_MAX) : "memory");
  return control << 32 | flags;
}

// Tells the CPU that the caller is spinning on a lock.
inline void PauseCpu() { asm volatile("isb"); }

// Pointer authentication keeps a signature in the high bits. XPACLRI is a no-op on a CPU without.
inline uintptr_t StripSignature(uintptr_t return_address) {
  register uintptr_t link asm("x30") = return_address;
  asm("hint #7" : "+r"(link));
  return link;
}

// DWARF's numbers, from Arm's AADWARF64. A call leaves its return address in the link register.
inline constexpr unsigned kFramePointerRegister = 29;
inline constexpr unsigned kReturnAddressRegister = 30;
inline constexpr unsigned kStackPointerRegister = 31;
inline constexpr unsigned kProgramCounterRegister = 32;
inline constexpr bool kHasLinkRegister = true;

// The frame pointer, the link register, the stack pointer and the program counter, as bits for
// perf_event_open. A sample has them in that order.
inline constexpr uint64_t kPerfRegisters = uint64_t{0xf} << 29;

}  // namespace seep
