// What reading a process or a core file needs to know of x86-64.
#pragma once

#include <elf.h>

#include <cstddef>

namespace seep {

inline constexpr int kElfMachine = EM_X86_64;
inline constexpr const char* kMachineName = "x86-64";

// glibc 2.12 has no name for this system call.
inline constexpr long kProcessVmReadv = 310;

// The stack pointer's place among the registers of a core file's NT_PRSTATUS.
inline constexpr size_t kStackPointerRegister = 19;
// A function may use this much below the stack pointer.
inline constexpr size_t kRedZoneBytes = 128;

}  // namespace seep
