// The relocations through which a module reaches a function in another.
#pragma once

#include <link.h>

#if defined(__aarch64__)
#include "interpose/hooks/platform/relocations_aarch64.h"
#else
#include "interpose/hooks/platform/relocations_x86_64.h"
#endif

namespace seep {

// A call slot may be bound lazily, at its first call.
inline bool IsCallSlot(const ElfW(Rela) & relocation) {
  return ELF64_R_TYPE(relocation.r_info) == kCallSlotRelocation;
}

// An address slot is bound at load, as for a function whose presence is tested.
inline bool IsAddressSlot(const ElfW(Rela) & relocation) {
  return ELF64_R_TYPE(relocation.r_info) == kAddressSlotRelocation;
}

// Returns true for both kinds of slot, and for a function pointer in the module's data.
inline bool HoldsSymbolAddress(const ElfW(Rela) & relocation) {
  return relocation.r_addend == 0 && (IsCallSlot(relocation) || IsAddressSlot(relocation) ||
                                      ELF64_R_TYPE(relocation.r_info) == kPointerRelocation);
}

}  // namespace seep
