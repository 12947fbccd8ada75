// The registers of a thread that ptrace has stopped, and the system call that it was stopped in.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "report/process/inject/platform/registers_x86_64.h"

namespace seep {

// The thread must be stopped by ptrace for these two.
Registers ReadRegisters(int thread);
void WriteRegisters(int thread, const Registers& registers);

// Returns registers that are all 0 but the program counter.
Registers RegistersAt(uint64_t pc);

uint64_t ProgramCounter(const Registers& registers);

// Returns the registers that an unwinder needs, in the order of their DWARF numbers.
std::vector<uint64_t> InDwarfOrder(const Registers& registers);

struct SystemCall {
  long number = -1;  // negative if the thread was not in a system call
  std::array<uint64_t, 6> arguments{};
  long result = 0;
};

SystemCall SystemCallOf(const Registers& registers);

// Returns whether the stop has interrupted a system call that was waiting.
bool WasBlocked(const Registers& registers);

// Returns the registers, changed so that the thread makes its system call again unless a signal
// handler runs first.
Registers AsWaiting(Registers registers);

// Returns the registers with which the thread would go on, if no signal handler ran first.
Registers AsResumed(Registers registers);

}  // namespace seep
