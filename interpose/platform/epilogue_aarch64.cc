#include <cstring>

#include "interpose/platform/epilogue.h"
#include "interpose/platform/instructions_aarch64.h"

namespace seep {
namespace {

using aarch64::kInstructionBytes;

// Outside the code it returns a trap.
aarch64::Word WordAt(std::span<const uint8_t> code, size_t at) {
  aarch64::Word word{};
  if (at < code.size() && code.size() - at >= sizeof word)
    std::memcpy(&word, &code[at], sizeof word);
  return word;
}

// A large frame is released with a constant that has just been put into a register.
std::optional<int32_t> ConstantIn(unsigned number, std::span<const uint8_t> code, size_t at) {
  for (size_t back = 1; back <= 12; ++back) {
    const aarch64::Word word = WordAt(code, at - back * kInstructionBytes);
    if (word.Is(0xffe0001f, 0xd2800000 | number)) return word.Field(5, 16);
  }
  return std::nullopt;
}

}  // namespace

bool FollowsSystemCall(std::span<const uint8_t> code, size_t at) {
  return WordAt(code, at - kInstructionBytes).bits == aarch64::kSystemCall;
}

StackEffect EffectAt(std::span<const uint8_t> code, size_t at) {
  using namespace aarch64;
  const Word word = WordAt(code, at);
  StackEffect effect{StackEffect::kGoesOn, at + kInstructionBytes, at + word.Distance()};
  if (word.IsCall()) effect.flow = StackEffect::kCalls;
  if (word.IsJump()) effect.flow = StackEffect::kJumps;
  if (word.IsConditional()) effect.flow = StackEffect::kBranches;
  if (word.IsIndirectJump() || word.IsTrap()) effect.flow = StackEffect::kDeadEnd;
  // A call in tail position jumps through x16 or x17, and a switch through another register.
  if (word.IsReturn() || (word.IsIndirectJump() && word.source() / 2 == 8))
    effect.flow = StackEffect::kReturns;

  if (const auto access = word.AccessToStack()) {
    const auto slot = [&](unsigned number) {
      if (access->first == number) return access->offset;
      return access->second == number ? access->offset + 8 : StackEffect::kNowhere;
    };
    effect.is_load = access->is_load;
    effect.fp_slot = slot(kFp);
    effect.return_address_slot = slot(kLink);
    effect.added_to_sp = access->sp_change;
  } else if (const auto added = word.AddedConstant()) {
    if (word.destination() == kFp && word.source() == kSp) effect.fp_from_sp = added;
    if (word.destination() == kSp) effect.added_to_sp = *added;
    if (word.destination() == kSp && word.source() != kSp)
      effect.sp = word.source() == kFp ? StackEffect::kFromOther : StackEffect::kUnknown;
  } else if (word.Is(0xbfe0ffff, 0x8b2063ff)) {  // add or sub sp, sp, REGISTER
    const std::optional<int32_t> amount = ConstantIn(word.Field(16, 5), code, at);
    effect.added_to_sp = amount.value_or(0) * (word.Field(30, 1) != 0 ? -1 : 1);
    if (!amount) effect.sp = StackEffect::kUnknown;
  }
  return effect;
}

}  // namespace seep
