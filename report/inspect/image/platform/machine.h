// What reading a process or a core file needs to know of its processor, which for a core file need
// not be this machine's.
#pragma once

#include <elf.h>

#include <array>
#include <cstddef>

#include "interpose/platform/cpu.h"

namespace seep {

struct Machine {
  int elf_machine;
  // The registers of a core file's NT_PRSTATUS, and the stack pointer's place among them.
  size_t register_count;
  size_t stack_pointer;
  size_t red_zone_bytes;  // what a function may use below the stack pointer
  // How far a thread's stack usually goes on above its descriptor.
  size_t bytes_above_descriptor;
};

// The headers of glibc 2.12 lack EM_AARCH64.
inline constexpr std::array<Machine, 2> kMachines = {
    {{EM_X86_64, 27, 19, 128, 2304}, {183, 34, 31, 0, 8192}}};
inline constexpr const Machine& kThisMachine = kMachines[kHasLinkRegister ? 1 : 0];

}  // namespace seep
