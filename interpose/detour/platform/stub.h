// The machine code of a detour.
#pragma once

#include "interpose/detour/detour.h"

namespace seep {

inline constexpr size_t kStubBytes = 256;
inline constexpr uintptr_t kJumpReach = uintptr_t{1} << 31;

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
