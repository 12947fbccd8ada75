#include "jvm/stacks/top_frame.h"

namespace seep::jvm {
namespace {

bool IsBetweenLinkAndFrame(uintptr_t pc) {
  constexpr uint32_t kPopLink = 0x5d;
  constexpr std::array<uint32_t, 3> kAfterPushOfLink = {0xec8348, 0xec8148,  // sub rsp
                                                        0xec8b48};           // mov rbp, rsp
  const CheckedReads checked_reads;
  const uint32_t code = Peek<uint32_t>(pc) & 0xffffff;
  const bool follows_push =
      Peek<uint8_t>(pc - 1) == 0x55 || (Peek<uint32_t>(pc - 4) >> 8) == kAfterPushOfLink[2];
  return (code & 0xff) == kPopLink ||
         (follows_push && std::ranges::find(kAfterPushOfLink, code) != kAfterPushOfLink.end());
}

// The interpreter pushes its return addresses itself.
bool FollowsCall(uintptr_t pc) {
  if (InInterpreter(layout, pc)) return true;
  const CheckedReads checked_reads;
  return CodeBlob::Find(layout, pc) &&
         (Peek<uint8_t>(pc - 5) == 0xe8 || (Peek<uint16_t>(pc - 2) & 0xf8ff) == 0xd0ff);
}

}  // namespace

bool TopFrame::FromInterpreter() {
  const bool has_frame = top_.fp - top_.sp < kLargestInterpreterFrame;
  if (top_.interrupted == nullptr) return has_frame && Try({.frame = top_, .is_likely = true});
  const uintptr_t r13 = top_.interrupted->gregs[REG_R13];
  if (has_frame && IsBytecodeOfFrame(r13)) {
    return Try({.frame = top_, .is_likely = true, .bytecode = r13});
  }
  // On the way into a method, r13 is the caller's stack pointer. The return address is on top, in
  // rax, or under the new frame's link.
  if (r13 - top_.sp < kLargestInterpreterFrame) {
    const uintptr_t rax = top_.interrupted->gregs[REG_RAX];
    if (Try({{Word(top_.sp), r13, top_.fp}}) || Try({{rax, r13, top_.fp}})) return true;
    if (top_.fp < r13 && Try({{Word(top_.fp + kWord), r13, Word(top_.fp)}})) return true;
  }
  return (has_frame && Try({.frame = top_})) ||
         (has_frame && Try({{Word(top_.fp + kWord), Word(top_.fp - kWord), Word(top_.fp)}})) ||
         Try({Registers{Word(top_.sp), top_.sp + kWord, top_.fp}});
}

// Compiled frames are aligned to two words, so an odd stack pointer is at the return address.
bool TopFrame::FromMethod(const CodeBlob& blob) {
  const auto attempt = [&](const Registers& caller, bool is_likely) {
    return Try({.frame = caller, .is_likely = is_likely, .running = &blob});
  };
  const uintptr_t above = top_.sp + blob.frame_words() * kWord;
  if (top_.sp % (2 * kWord) != 0) {
    return attempt(Registers{Word(top_.sp), top_.sp + kWord, top_.fp}, true) ||
           attempt(Below(above + kWord), false);
  }
  if (top_.interrupted != nullptr && IsBetweenLinkAndFrame(top_.pc))
    return attempt(Below(top_.sp + 2 * kWord), true);
  // One kind of prologue stores the frame pointer last.
  return attempt(Below(above), true) || attempt({Word(above - kWord), above, top_.fp}, false) ||
         attempt(Below(top_.sp + 2 * kWord), false) || attempt(Below(above + 2 * kWord), false);
}

bool TopFrame::FromStub(const CodeBlob& blob) {
  const auto attempt = [&](const Registers& caller) {
    return FollowsCall(caller.pc) && Try({.frame = caller, .allows_leaf_call = true});
  };
  // These leave old frames of a virtual thread on the stack, which would pass a trial.
  if (blob.NameStarts("StubRoutines (continuation")) return false;
  if (blob.NameStarts("nep_invoker") && Try({.frame = top_})) return true;
  if (top_.interrupted != nullptr && attempt(Registers{Word(top_.sp), top_.sp + kWord, top_.fp}))
    return true;
  if (top_.fp - top_.sp < kLargestStubFrame && attempt(Below(top_.fp + 2 * kWord))) return true;
  if (blob.frame_words() > 0 && attempt(Below(top_.sp + blob.frame_words() * kWord))) return true;
  // It may have pushed a few registers.
  for (intptr_t pushed = 1; top_.interrupted != nullptr && pushed <= 4; ++pushed) {
    const uintptr_t slot = top_.sp + pushed * kWord;
    if (attempt({Word(slot), slot + kWord, top_.fp})) return true;
  }
  return false;
}

}  // namespace seep::jvm
