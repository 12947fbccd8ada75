// The registers of a thread that ptrace has stopped, and the system call that it was stopped in.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "report/process/inject/system_calls.h"

#if defined(__aarch64__)
#include "report/process/inject/platform/registers_aarch64.h"
#else
#include "report/process/inject/platform/registers_x86_64.h"
#endif

namespace seep {

// The thread must be stopped by ptrace for these two. `seen` is the call that it was blocked in
// just before the stop, if any.
Registers ReadRegisters(int thread, const std::optional<BlockedCall>& seen = std::nullopt);
void WriteRegisters(int thread, const Registers& registers);

// Returns registers that are all 0 but the program counter.
Registers RegistersAt(uint64_t pc);

uint64_t ProgramCounter(const Registers& registers);

// Returns the registers that an unwinder needs, in the order of their DWARF numbers.
std::vector<uint64_t> InDwarfOrder(const Registers& registers);

SystemCall SystemCallOf(const Registers& registers);

// Returns whether the stop has interrupted a system call that was waiting.
bool WasBlocked(const Registers& registers);

// Returns the registers, changed so that the thread makes its system call again unless a signal
// handler runs first.
Registers AsWaiting(Registers registers);

// Returns whether a thread that has been given these registers must be led back into its call
// before it takes a signal. The handler would otherwise not end the call.
bool MustReenterCall(const Registers& registers);

// Returns the registers with which the thread would go on, if no signal handler ran first.
Registers AsResumed(Registers registers);

}  // namespace seep
