// The machine code of a detour.
#pragma once

#include "interpose/detour/detour.h"

namespace seep {

inline constexpr size_t kStubBytes = 256;
extern const uintptr_t kJumpReach;

// Returns the flags beside PROT_READ and PROT_EXEC with which the loader has mapped a module's
// code.
int ExtraProtectionOf(CodeRange text);

// Makes code that has been written visible to the instruction fetch of every CPU.
inline void PublishCode(CodeRange code) {
  __builtin___clear_cache(reinterpret_cast<char*>(code.start), reinterpret_cast<char*>(code.end));
}

// Chooses the instruction to replace, and writes a stub at `stub`. The islands of `others` are
// taken.
std::optional<Detour> BuildDetour(const Decoder& decoder, const DetourRequest& request,
                                  uintptr_t stub, std::span<const Detour> others);

// Writes a patch so that another CPU runs either all of the old bytes or all of the new.
void StoreCode(uintptr_t address, std::span<const uint8_t> bytes);

// Returns the first address from `code.start` on that may hold a direct call or jump to `target`,
// or 0. It goes by bytes and not by instructions, so that it can search a whole program.
uintptr_t FindBranchTo(uintptr_t target, CodeRange code);

}  // namespace seep
