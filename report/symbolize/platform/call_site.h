// Recognises call instructions. A return address follows one, which identifies the right binary
// where there is no build id.
#pragma once

#include <span>

namespace seep {

// Returns whether the last of these bytes can be the last byte of a call instruction.
bool EndsInCall(std::span<const unsigned char> code, int elf_machine);

}  // namespace seep
