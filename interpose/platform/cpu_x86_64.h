// What cpu.h promises, for x86-64.
#pragma once

#include <cstdint>

namespace seep {

constexpr uintptr_t PageBytes() { return 4096; }

// Addresses in user space have no higher bits than these.
inline constexpr uintptr_t kAddressMask = (uintptr_t{1} << 47) - 1;

// __builtin_unwind_init() makes a function push this many bytes of registers right below its frame
// address.
inline constexpr uintptr_t kPushedRegisterBytes = 5 * sizeof(uintptr_t);

// The rounding mode, the traps and the flags of floating-point arithmetic. seep uses no x87.
using FloatingPointState = uint32_t;
inline constexpr FloatingPointState kDefaultFloatingPoint = 0x1f80;
inline uint32_t ExchangeFloatingPoint(uint32_t state) {
  uint32_t previous = 0;
  asm volatile("stmxcsr %0" : "=m"(previous) : : "memory");
  asm volatile("ldmxcsr %0" : : "m"(state) : "memory");
  return previous;
}

// Tells the CPU that the caller is spinning on a lock.
inline void PauseCpu() { __builtin_ia32_pause(); }

inline uintptr_t StripSignature(uintptr_t return_address) { return return_address; }

// DWARF's numbers, from the System V psABI. A call leaves its return address on the stack.
inline constexpr unsigned kFramePointerRegister = 6;
inline constexpr unsigned kStackPointerRegister = 7;
inline constexpr unsigned kReturnAddressRegister = 16;
inline constexpr unsigned kProgramCounterRegister = 16;
inline constexpr bool kHasLinkRegister = false;

// The frame pointer, the stack pointer and the instruction pointer, as bits for perf_event_open.
// A sample has them in that order.
inline constexpr uint64_t kPerfRegisters = 0x1c0;

}  // namespace seep
