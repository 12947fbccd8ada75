#include "unwinder/call_frame_program.h"

#include <dwarf.h>

#include <array>

namespace seep {
namespace {

using Kind = FrameRow::Kind;
using Place = FrameRow::Place;

// These tell whether AArch64's return address is signed. A walk strips it in any case.
constexpr uint8_t kToggleSignatureWithPc = 0x2c;
constexpr uint8_t kToggleSignature = 0x2d;

class Interpreter {
 public:
  Interpreter(const FrameDescription& description, uintptr_t pc, FrameRow& row)
      : description_(description), pc_(pc), location_(description.function_start), row_(row) {}

  // Fails on instructions that it does not know.
  bool Run() {
    row_ = {};
    if (!Run(description_.common_instructions)) return false;
    initial_ = row_;
    return Run(description_.instructions);
  }

 private:
  bool Run(DwarfReader code) {
    while (!code.AtEnd() && location_ <= pc_ && understood_) Step(code);
    return code.ok() && understood_;
  }

  int32_t Narrow(int64_t operand) {
    understood_ &= -FrameRow::kOperandLimit < operand && operand < FrameRow::kOperandLimit;
    return static_cast<int32_t>(operand);
  }
  int64_t Factored(uint64_t offset) const {
    return static_cast<int64_t>(offset * description_.data_alignment);
  }
  void Set(uint64_t number, Kind kind, int64_t operand = 0) {
    if (number < kRegisterCount) row_.registers[number] = Place{kind, Narrow(operand)};
  }
  void Restore(uint64_t number) {
    if (number < kRegisterCount) row_.registers[number] = initial_.registers[number];
  }
  void Advance(uint64_t delta) { location_ += delta * description_.code_alignment; }
  void SetCfaRegister(uint64_t number) {
    row_.cfa = Place{Kind::kInRegister, Narrow(static_cast<int64_t>(number))};
  }
  // Returns the offset of the expression.
  int32_t SkipExpression(DwarfReader& code) {
    const auto place = static_cast<int64_t>(code.position() - description_.instructions.position());
    code.Take(code.Unsigned());
    return Narrow(place);
  }

  void Step(DwarfReader& code) {
    const auto opcode = code.Fixed<uint8_t>();
    const uint8_t operand = opcode & 0x3f;
    switch (opcode & 0xc0) {
      case DW_CFA_advance_loc:
        return Advance(operand);
      case DW_CFA_offset:
        return Set(operand, Kind::kAtCfaPlus, Factored(code.Unsigned()));
      case DW_CFA_restore:
        return Restore(operand);
      default:
        break;
    }
    switch (opcode) {
      case DW_CFA_nop:
      case kToggleSignature:
      case kToggleSignatureWithPc:
        return;
      case DW_CFA_advance_loc1:
        return Advance(code.Fixed<uint8_t>());
      case DW_CFA_advance_loc2:
        return Advance(code.Fixed<uint16_t>());
      case DW_CFA_advance_loc4:
        return Advance(code.Fixed<uint32_t>());
      case DW_CFA_remember_state:
        understood_ = depth_ < remembered_.size();
        if (understood_) remembered_[depth_++] = row_;
        return;
      case DW_CFA_restore_state:
        understood_ = depth_ > 0;
        if (understood_) row_ = remembered_[--depth_];
        return;
      case DW_CFA_def_cfa_expression:
        row_.cfa = Place{Kind::kExpression, SkipExpression(code)};
        return;
      case DW_CFA_def_cfa_offset_sf:
        row_.cfa_offset = Narrow(Factored(code.Signed()));
        return;
      default:
        return StepWithOperand(opcode, code.Unsigned(), code);
    }
  }

  // The instructions whose first operand is unsigned: mostly a register's number.
  void StepWithOperand(uint8_t opcode, uint64_t first, DwarfReader& code) {
    switch (opcode) {
      case DW_CFA_GNU_args_size:
        return;
      case DW_CFA_def_cfa_offset:
        row_.cfa_offset = Narrow(static_cast<int64_t>(first));
        return;
      case DW_CFA_def_cfa:
        row_.cfa_offset = Narrow(static_cast<int64_t>(code.Unsigned()));
        return SetCfaRegister(first);
      case DW_CFA_def_cfa_sf:
        row_.cfa_offset = Narrow(Factored(code.Signed()));
        return SetCfaRegister(first);
      case DW_CFA_def_cfa_register:
        return SetCfaRegister(first);
      case DW_CFA_offset_extended:
        return Set(first, Kind::kAtCfaPlus, Factored(code.Unsigned()));
      case DW_CFA_offset_extended_sf:
        return Set(first, Kind::kAtCfaPlus, Factored(code.Signed()));
      case DW_CFA_restore_extended:
        return Restore(first);
      case DW_CFA_undefined:
        return Set(first, Kind::kUndefined);
      case DW_CFA_same_value:
        return Set(first, Kind::kUnchanged);
      case DW_CFA_expression:
        return Set(first, Kind::kAtExpression, SkipExpression(code));
      case DW_CFA_val_expression:
        return Set(first, Kind::kExpression, SkipExpression(code));
      case DW_CFA_register:
        return Set(first, Kind::kInRegister, static_cast<int64_t>(code.Unsigned()));
      case DW_CFA_val_offset:
        return Set(first, Kind::kCfaPlus, Factored(code.Unsigned()));
      case DW_CFA_val_offset_sf:
        return Set(first, Kind::kCfaPlus, Factored(code.Signed()));
      default:
        understood_ = false;
    }
  }

  const FrameDescription& description_;
  uintptr_t pc_;
  uintptr_t location_;
  bool understood_ = true;
  FrameRow& row_;
  FrameRow initial_;
  std::array<FrameRow, 4> remembered_;
  size_t depth_ = 0;
};

}  // namespace

bool RunCallFrameProgram(const FrameDescription& description, uintptr_t pc, FrameRow& row) {
  return Interpreter(description, pc, row).Run();
}

DwarfReader ExpressionOf(const FrameDescription& description, FrameRow::Place place) {
  // Its length was checked when the program ran.
  DwarfReader code(description.instructions.position() + place.operand, UINTPTR_MAX);
  return code.Take(code.Unsigned());
}

}  // namespace seep
