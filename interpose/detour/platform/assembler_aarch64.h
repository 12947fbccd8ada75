// Writes the few instructions that a stub needs. They change only x16 and x17, which a caller must
// expect any call to do.
#pragma once

#include <cstring>

#include "interpose/base/system.h"
#include "interpose/platform/instructions_aarch64.h"

namespace seep {

class Assembler {
 public:
  static constexpr uint32_t kX16 = 16;
  static constexpr uint32_t kX17 = 17;

  Assembler(uintptr_t start, size_t bytes) : at_(start), end_(start + bytes) {}

  uintptr_t here() const { return at_; }
  // It fails if the code does not fit, or an address is out of reach.
  bool ok() const { return ok_; }

  void Emit(uint32_t word) {
    ok_ &= at_ < end_;
    if (!ok_) return;
    std::memcpy(reinterpret_cast<void*>(at_), &word, sizeof word);
    at_ += sizeof word;
  }

  void Set(uint32_t number, uint64_t value) {
    Emit(0xd2800000 | (value & 0xffff) << 5 | number);  // movz
    for (uint32_t part = 1; part < 4; ++part) {
      if (const uint32_t bits = value >> 16 * part & 0xffff)
        Emit(0xf2800000 | part << 21 | bits << 5 | number);  // movk
    }
  }
  void Set(uint32_t number, const void* address) {
    Set(number, reinterpret_cast<uintptr_t>(address));
  }

  // Returns a jump for the address `from`.
  uint32_t JumpFrom(uintptr_t from, uintptr_t target) {
    return 0x14000000 | Distance(from, target, 26);
  }
  void Jump(uintptr_t target) { Emit(JumpFrom(at_, target)); }
  // The target must begin with a landing pad, if its page asks for those.
  void JumpFar(const void* function) {
    Set(kX16, function);
    Emit(0xd61f0000 | kX16 << 5);  // br x16
  }
  // Takes a conditional branch with any distance.
  void Branch(uint32_t word, uintptr_t target) {
    const int width = aarch64::Word{word}.IsBitTest() ? 14 : 19;
    Emit((word & ~(((1U << width) - 1) << 5)) | Distance(at_, target, width) << 5);
  }

  // Writes code that does here what the instruction at `address` does there.
  void Move(uintptr_t address) {
    using aarch64::kInstructionBytes;
    const aarch64::Word word{Load<uint32_t>(address)};
    if (word.IsConditional()) {
      Branch(word.bits, at_ + 2 * kInstructionBytes);
      Jump(at_ + 2 * kInstructionBytes);
    }
    // A call returns into the function itself, so that stacks and exceptions find that frame.
    if (word.IsDirectCall()) Set(aarch64::kLink, address + kInstructionBytes);
    if (word.IsConditional() || word.IsDirectCall() || word.IsJump())
      return Jump(address + word.Distance());

    if (word.Is(0x1f000000, 0x10000000)) {  // adr, or adrp
      const int64_t distance = int64_t{word.SignedField(5, 19)} * 4 + word.Field(29, 2);
      const uintptr_t unit = word.Field(31, 1) != 0 ? 4096 : 1;
      return Set(word.destination(), (address / unit + distance) * unit);
    }
    if (word.Is(0xbf000000, 0x18000000)) {  // ldr of a literal
      Set(word.destination(), address + int64_t{word.SignedField(5, 19)} * 4);
      return Emit(0xb9400000 | (word.bits & 1 << 30) | word.destination() << 5 |
                  word.destination());
    }
    ok_ &= !word.Is(0x3b000000, 0x18000000) && !word.IsCall();  // other literals, and blr
    Emit(word.bits);
  }

 private:
  uint32_t Distance(uintptr_t from, uintptr_t target, int width) {
    const int64_t words = static_cast<int64_t>(target - from) / 4;
    ok_ &= words >= -(1 << (width - 1)) && words < 1 << (width - 1);
    return words & ((1U << width) - 1);
  }

  uintptr_t at_;
  uintptr_t end_;
  bool ok_ = true;
};

}  // namespace seep
