// The relocations through which a module on x86-64 reaches a function in another.
#pragma once

#include <link.h>

namespace seep {

inline bool IsCallSlot(const ElfW(Rela) & relocation) {
  return ELF64_R_TYPE(relocation.r_info) == R_X86_64_JUMP_SLOT;
}

// As for a function whose presence is tested.
inline bool IsAddressSlot(const ElfW(Rela) & relocation) {
  return ELF64_R_TYPE(relocation.r_info) == R_X86_64_GLOB_DAT;
}

inline bool HoldsSymbolAddress(const ElfW(Rela) & relocation) {
  const auto type = ELF64_R_TYPE(relocation.r_info);
  return relocation.r_addend == 0 &&
         (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64);
}

}  // namespace seep
