#include "unwinder/dwarf_expression.h"

#include <dwarf.h>

#include <algorithm>

namespace seep {
namespace {

using Value = std::optional<uintptr_t>;

Value ReadConstant(uint8_t opcode, DwarfReader& code) {
  if (opcode >= DW_OP_lit0 && opcode <= DW_OP_lit31) return opcode - DW_OP_lit0;
  switch (opcode) {
    case DW_OP_const1u:
      return code.Fixed<uint8_t>();
    case DW_OP_const1s:
      return code.Fixed<int8_t>();
    case DW_OP_const2u:
      return code.Fixed<uint16_t>();
    case DW_OP_const2s:
      return code.Fixed<int16_t>();
    case DW_OP_const4u:
      return code.Fixed<uint32_t>();
    case DW_OP_const4s:
      return code.Fixed<int32_t>();
    case DW_OP_const8u:
    case DW_OP_const8s:
      return code.Fixed<uint64_t>();
    case DW_OP_constu:
      return code.Unsigned();
    case DW_OP_consts:
      return code.Signed();
    default:
      return std::nullopt;
  }
}

Value Combine(uint8_t opcode, uintptr_t left, uintptr_t right) {
  constexpr uintptr_t kBits = 64;
  const auto signed_left = static_cast<intptr_t>(left);
  const auto signed_right = static_cast<intptr_t>(right);
  switch (opcode) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_xor:
      return left ^ right;
    case DW_OP_shl:
      return right < kBits ? left << right : 0;
    case DW_OP_shr:
      return right < kBits ? left >> right : 0;
    case DW_OP_shra:
      return signed_left >> std::min(right, kBits - 1);
    case DW_OP_eq:
      return left == right;
    case DW_OP_ne:
      return left != right;
    case DW_OP_lt:
      return signed_left < signed_right;
    case DW_OP_le:
      return signed_left <= signed_right;
    case DW_OP_gt:
      return signed_left > signed_right;
    case DW_OP_ge:
      return signed_left >= signed_right;
    default:
      return std::nullopt;
  }
}

class Machine {
 public:
  Machine(const RegisterFile& registers, StackMemory& memory)
      : registers_(registers), memory_(memory) {}

  Value Run(DwarfReader code, Value first) {
    if (first) Push(first);
    while (ok_ && !code.AtEnd()) Step(code.Fixed<uint8_t>(), code);
    const uintptr_t result = Pop();
    return ok_ && code.ok() ? Value(result) : std::nullopt;
  }

 private:
  void Push(Value value) {
    ok_ = ok_ && value && size_ < stack_.size();
    if (ok_) stack_[size_++] = *value;
  }
  uintptr_t Pop() {
    ok_ = ok_ && size_ > 0;
    return ok_ ? stack_[--size_] : 0;
  }
  void Pick(size_t depth) { Push(depth < size_ ? Value(stack_[size_ - 1 - depth]) : std::nullopt); }
  // Moves the top entry below the next `depth`.
  void Sink(size_t depth) {
    ok_ = depth < size_;
    for (size_t i = 1; ok_ && i <= depth; ++i) std::swap(stack_[size_ - i], stack_[size_ - i - 1]);
  }
  void PushRegister(uint64_t number, DwarfReader& code) {
    const Value base = registers_.Get(number);
    Push(base ? Value(*base + code.Signed()) : std::nullopt);
  }
  void Dereference() {
    uintptr_t word = 0;
    Push(memory_.Read(Pop(), word) ? Value(word) : std::nullopt);
  }
  // A distance backwards is past the end, and so fails.
  static void Jump(bool is_taken, DwarfReader& code) {
    const auto distance = code.Fixed<int16_t>();
    if (is_taken) code.Take(distance);
  }

  void Step(uint8_t opcode, DwarfReader& code) {
    if (const Value constant = ReadConstant(opcode, code)) return Push(constant);
    if (opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) {
      return PushRegister(opcode - DW_OP_breg0, code);
    }
    switch (opcode) {
      case DW_OP_nop:
        return;
      case DW_OP_bregx:
        return PushRegister(code.Unsigned(), code);
      case DW_OP_deref:
        return Dereference();
      case DW_OP_dup:
        return Pick(0);
      case DW_OP_over:
        return Pick(1);
      case DW_OP_pick:
        return Pick(code.Fixed<uint8_t>());
      case DW_OP_drop:
        Pop();
        return;
      case DW_OP_swap:
        return Sink(1);
      case DW_OP_rot:
        return Sink(2);
      case DW_OP_neg:
        return Push(-Pop());
      case DW_OP_not:
        return Push(~Pop());
      case DW_OP_plus_uconst:
        return Push(Pop() + code.Unsigned());
      case DW_OP_skip:
        return Jump(true, code);
      case DW_OP_bra:
        return Jump(Pop() != 0, code);
      default:
        const uintptr_t right = Pop();
        return Push(Combine(opcode, Pop(), right));
    }
  }

  const RegisterFile& registers_;
  StackMemory& memory_;
  std::array<uintptr_t, 16> stack_{};
  size_t size_ = 0;
  bool ok_ = true;
};

}  // namespace

Value Evaluate(DwarfReader code, const RegisterFile& registers, StackMemory& memory, Value first) {
  return Machine(registers, memory).Run(code, first);
}

}  // namespace seep
