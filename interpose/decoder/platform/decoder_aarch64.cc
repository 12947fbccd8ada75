// Sums up an instruction of AArch64. A detour there replaces the first one, and never has to undo
// any, so only the flow of control matters.
#include <cstring>

#include "interpose/decoder_api/decoder_api.h"
#include "interpose/platform/instructions_aarch64.h"

namespace seep {
namespace {

using Kind = Instruction::Kind;

// An entry of the PLT changes only x16 and x17, which any call may.
bool SetsScratchRegister(aarch64::Word word) {
  const bool forms_address = word.Is(0x9f000000, 0x90000000) || word.AddedConstant();
  const bool loads = word.Is(0xffc00000, 0xf9400000);
  return (forms_address || loads) && word.destination() / 2 == 8;
}

Kind KindOf(aarch64::Word word) {
  if (word.IsJump()) return Kind::kJump;
  if (word.IsDirectCall()) return Kind::kCall;
  if (word.IsConditional()) return Kind::kBranch;
  if (word.IsCall() || word.bits == aarch64::kSystemCall) return Kind::kImmovable;
  if (word.IsReturn() || word.IsIndirectJump() || word.IsTrap()) return Kind::kLeave;
  if (word.bits == aarch64::kNop) return Kind::kPadding;
  return word.IsLandingPad() || SetsScratchRegister(word) ? Kind::kPlain : Kind::kOther;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] bool seep_decode(uintptr_t address, uintptr_t limit,
                                                           Instruction& decoded) {
  aarch64::Word word{};
  if (address % sizeof word != 0 || address + sizeof word > limit) return false;
  std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
  decoded = {.address = address, .size = sizeof word, .kind = KindOf(word)};
  if (decoded.HasTarget()) decoded.operand = address + word.Distance();
  return true;
}

}  // namespace seep
