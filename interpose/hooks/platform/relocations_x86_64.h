// The numbers that x86-64 gives to the relocations of relocations.h.
#pragma once

#include <elf.h>

namespace seep {

inline constexpr unsigned kCallSlotRelocation = R_X86_64_JUMP_SLOT;
inline constexpr unsigned kAddressSlotRelocation = R_X86_64_GLOB_DAT;
inline constexpr unsigned kPointerRelocation = R_X86_64_64;

}  // namespace seep
