// The numbers that AArch64 gives to the relocations of relocations.h.
#pragma once

#include <elf.h>

namespace seep {

inline constexpr unsigned kCallSlotRelocation = R_AARCH64_JUMP_SLOT;
inline constexpr unsigned kAddressSlotRelocation = R_AARCH64_GLOB_DAT;
inline constexpr unsigned kPointerRelocation = R_AARCH64_ABS64;

}  // namespace seep
