// The start of a function, as far as all that it does can be undone. Registers have the roles of
// the System V ABI.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "interpose/detour/decoder.h"
#include "interpose/detour/platform/assembler_x86_64.h"

namespace seep {

class Prologue {
 public:
  // Reads up to the first instruction that cannot be undone, which is the last. It is empty if any
  // instruction of the function is unknown.
  Prologue(const Decoder& decoder, CodeRange function, int arguments) {
    constexpr std::array<uint32_t, 6> kArguments = {1 << 7, 1 << 6, 1 << 2, 1 << 1, 1 << 8, 1 << 9};
    for (const uint32_t unused : std::span(kArguments).subspan(arguments)) unlisted_ |= unused;
    may_write_ |= unlisted_;

    bool goes_on = true;
    uintptr_t first_label = function.end;
    const bool is_known = decoder.ForEachInstruction(function, [&](const Instruction& each) {
      if (goes_on) steps_[count_++] = each;
      goes_on = goes_on && count_ < steps_.size() && Passes(each);
      // A call of the function's own start is like any other.
      const bool is_label = each.HasTarget() && function.Contains(each.operand) &&
                            (each.kind != Kind::kCall || each.operand != function.start);
      if (is_label) first_label = std::min(first_label, each.operand);
      return true;
    });
    // From a label on, the registers need not be as the prologue has left them.
    while (count_ > 0 && (!is_known || steps_[count_ - 1].end() > first_label)) --count_;
  }

  std::span<const Instruction> steps() const { return std::span(steps_).first(count_); }

  // Writes code that takes the stack and the kept registers back from just before this step to the
  // function's start.
  void Undo(size_t step, Assembler& code) const {
    int64_t depth = 0;
    for (const Instruction& each : steps().first(step)) depth += Growth(each);
    int64_t above = depth;
    uint32_t pushed = 0;
    for (size_t index = 0; index < step; ++index) {
      const Instruction& each = steps_[index];
      above -= Growth(each);
      if (each.kind != Kind::kPush || (each.written & kKept & ~pushed) == 0) continue;
      pushed |= each.written;
      if (!IsWritten(each.written, step)) continue;
      const int number = std::countr_zero(each.written);
      code.Bytes({static_cast<uint8_t>(0x48 | number / 8 << 2), 0x8b,
                  static_cast<uint8_t>(0x84 | number % 8 << 3), 0x24});  // mov REG, [rsp + above]
      code.Word32(above);
    }
    if (depth == 0) return;
    code.Bytes({0x48, 0x8d, 0xa4, 0x24});  // lea rsp, [rsp + depth]
    code.Word32(depth);
  }

 private:
  using Kind = Instruction::Kind;

  static constexpr uint32_t kScratch = 1 << 0 | 1 << 10 | 1 << 11;  // rax, r10, r11
  static constexpr uint32_t kKept = 1 << 3 | 1 << 5 | 0xf << 12;    // rbx, rbp, r12 to r15

  static int64_t Growth(const Instruction& step) {
    if (step.kind == Kind::kGrowStack) return static_cast<int64_t>(step.operand);
    return step.kind == Kind::kPush ? sizeof(uintptr_t) : 0;
  }

  bool IsWritten(uint32_t registers, size_t before_step) const {
    return std::ranges::any_of(steps().first(before_step), [registers](const Instruction& each) {
      return each.kind == Kind::kPlain && (each.written & registers) != 0;
    });
  }

  // A register that is read before it is set holds an argument, whatever the request says.
  bool Passes(const Instruction& step) {
    if (step.kind == Kind::kPlain) {
      may_write_ &= ~(step.read & unlisted_);
      unlisted_ &= ~step.written;
    }
    if (step.kind == Kind::kPush) may_write_ |= step.written & kKept;
    return step.kind == Kind::kPush || step.kind == Kind::kGrowStack ||
           (step.kind == Kind::kPlain && (step.written & ~may_write_) == 0);
  }

  std::array<Instruction, 20> steps_{};
  size_t count_ = 0;
  uint32_t may_write_ = kScratch;
  uint32_t unlisted_ = 0;  // registers for further arguments, until they are set
};

}  // namespace seep
