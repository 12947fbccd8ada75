#include "interpose/platform/instructions_aarch64.h"
#include "jvm/stacks/top_frame.h"

namespace seep::jvm {
namespace {

// The interpreter's registers. The caller's stack pointer has moved from the one to the other.
constexpr int kBytecodeRegister = 22;
constexpr std::array<int, 2> kCallerSpRegisters = {13, 19};

aarch64::Word InstructionAt(uintptr_t pc, intptr_t index) {
  return {Peek<uint32_t>(pc + index * aarch64::kInstructionBytes)};
}

// Returns by how much the instruction changes the stack pointer, if that is a constant.
int32_t ChangeOfSp(aarch64::Word word) {
  if (const auto access = word.AccessToStack()) return access->sp_change;
  return word.destination() == aarch64::kSp && word.source() == aarch64::kSp
             ? word.AddedConstant().value_or(0)
             : 0;
}

bool MovesLink(aarch64::Word word, bool is_load) {
  const auto access = word.AccessToStack();
  return access && access->is_load == is_load && access->second == aarch64::kLink;
}

enum class Stage { kNoFrame, kOnlyRoom, kOnlyLink, kWhole };

// A small frame is made by taking its room and then storing the link. A large one pushes the link
// first. Either is undone in reverse.
Stage StageAt(uintptr_t pc) {
  const CheckedReads checked_reads;
  const aarch64::Word next = InstructionAt(pc, 0);
  const aarch64::Word previous = InstructionAt(pc, -1);
  if ((MovesLink(next, false) && ChangeOfSp(next) == 0) ||
      (MovesLink(previous, true) && ChangeOfSp(previous) == 0))
    return Stage::kOnlyRoom;
  if ((MovesLink(next, true) && ChangeOfSp(next) != 0) ||
      (MovesLink(previous, false) && ChangeOfSp(previous) != 0))
    return Stage::kOnlyLink;

  // Checks of the stack and of the receiver come before a frame, and a poll comes after it.
  constexpr int kLongestWithoutFrame = 16;
  for (int index = 0; index < kLongestWithoutFrame; ++index) {
    const aarch64::Word word = InstructionAt(pc, index);
    if (word.IsReturn() || MovesLink(word, false)) return Stage::kNoFrame;
    if (word.IsCall() || word.IsJump() || MovesLink(word, true)) break;
  }
  return Stage::kWhole;
}

bool PopsTwoWords(uintptr_t pc) {
  const CheckedReads checked_reads;
  return ChangeOfSp(InstructionAt(pc, 0)) == 2 * kWord;
}

// The interpreter sets its return addresses itself.
bool FollowsCall(uintptr_t pc) {
  if (InInterpreter(layout, pc)) return true;
  const CheckedReads checked_reads;
  return CodeBlob::Find(layout, pc) && InstructionAt(pc, -1).IsCall();
}

}  // namespace

bool TopFrame::FromInterpreter() {
  const bool has_frame = top_.fp - top_.sp < kLargestInterpreterFrame;
  if (top_.interrupted == nullptr) return has_frame && Try({.frame = top_, .is_likely = true});
  const uintptr_t bytecode = top_.interrupted->regs[kBytecodeRegister];
  if (has_frame && IsBytecodeOfFrame(bytecode))
    return Try({.frame = top_, .is_likely = true, .bytecode = bytecode});

  // On the way into a method, the return address is in the link register, or in the new frame.
  const uintptr_t link = StripSignature(top_.link);
  for (const int number : kCallerSpRegisters) {
    const uintptr_t sp = top_.interrupted->regs[number];
    if (sp - top_.sp + kLargestInterpreterFrame >= 2 * kLargestInterpreterFrame) continue;
    if (FollowsCall(link) && Try({{link, sp, top_.fp}})) return true;
    if (has_frame && Word(top_.fp + kWord) == top_.link && Try({{link, sp, Word(top_.fp)}}))
      return true;
  }
  return (has_frame && Try({.frame = top_})) ||
         (FollowsCall(link) && Try({{link, top_.sp, top_.fp}}));
}

bool TopFrame::FromMethod(const CodeBlob& blob) {
  const auto attempt = [&](const Registers& caller, bool is_likely) {
    return Try({.frame = caller, .is_likely = is_likely, .running = &blob});
  };
  const uintptr_t above = top_.sp + blob.frame_words() * kWord;
  const uintptr_t link = StripSignature(top_.link);
  const Stage stage = top_.interrupted != nullptr ? StageAt(top_.pc) : Stage::kWhole;
  if (stage == Stage::kOnlyRoom) return attempt({link, above, top_.fp}, true);
  if (stage == Stage::kOnlyLink) return attempt(Below(top_.sp + 2 * kWord), true);
  if (stage == Stage::kNoFrame && attempt({link, top_.sp, top_.fp}, true)) return true;

  // Two words are pushed around a call of a leaf function.
  if (PopsTwoWords(top_.pc) && attempt(Below(above + 2 * kWord), true)) return true;
  return attempt(Below(above), true) || attempt(Below(above + 2 * kWord), false) ||
         (link != 0 && attempt({link, top_.sp, top_.fp}, false)) ||
         attempt(Below(top_.sp + 2 * kWord), false);
}

bool TopFrame::FromStub(const CodeBlob& blob) {
  const auto attempt = [&](const Registers& caller) {
    return FollowsCall(caller.pc) && Try({.frame = caller, .allows_leaf_call = true});
  };
  // These leave old frames of a virtual thread on the stack, which would pass a trial.
  if (blob.NameStarts("StubRoutines (continuation")) return false;
  if (blob.NameStarts("nep_invoker") && Try({.frame = top_})) return true;
  const uintptr_t link = StripSignature(top_.link);
  const bool has_frame = top_.fp - top_.sp < kLargestStubFrame;
  const bool has_pushed_link = has_frame && Word(top_.fp + kWord) == top_.link;
  if (link != 0 && !has_pushed_link && attempt({link, top_.sp, top_.fp})) return true;
  // The caller may have pushed two words around the call.
  for (const intptr_t words : {2, 4}) {
    Registers caller = Below(top_.fp + 2 * kWord);
    caller.sp = top_.fp + words * kWord;
    if (has_frame && attempt(caller)) return true;
  }
  if (blob.frame_words() > 0 && attempt(Below(top_.sp + blob.frame_words() * kWord))) return true;
  return link != 0 &&
         (attempt({link, top_.sp, top_.fp}) || attempt({link, top_.sp + 2 * kWord, top_.fp}));
}

}  // namespace seep::jvm
