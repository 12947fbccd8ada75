#include "unwinder/capture/call_frame_program.h"

#include <dwarf.h>

#include <array>
#include <utility>

#include "unwinder/capture/eh_frame.h"
#include "unwinder/capture/registers_x86_64.h"

namespace seep {
namespace {

struct Location {
  enum class Kind : uint8_t { kUnchanged, kUndefined, kNearCfa, kNearFp, kComplex };
  Kind kind = Kind::kUnchanged;
  int32_t offset = 0;
};

// One row of DWARF's table, with only the columns that a FrameRule has.
struct Row {
  FrameRule::Cfa cfa = FrameRule::Cfa::kComplex;
  int32_t cfa_offset = 0;
  Location fp;
  Location sp;
  Location return_address;
};

class Interpreter {
 public:
  Interpreter(const FrameDescription& description, uintptr_t pc)
      : description_(description), pc_(pc), location_(description.function_start) {}

  // Fails on instructions that it does not know.
  bool Run() {
    if (!Run(description_.common_instructions)) return false;
    initial_ = row_;
    return Run(description_.instructions);
  }
  const Row& row() const { return row_; }

 private:
  using Kind = Location::Kind;

  bool Run(DwarfReader code) {
    while (!code.AtEnd() && location_ <= pc_ && understood_) Step(code);
    return code.ok() && understood_;
  }

  static Location* Column(Row& row, uint64_t number) {
    if (number == kFramePointerRegister) return &row.fp;
    if (number == kStackPointerRegister) return &row.sp;
    return number == kReturnAddressRegister ? &row.return_address : nullptr;
  }
  int32_t Narrow(int64_t offset) {
    understood_ &= std::in_range<int32_t>(offset);
    return static_cast<int32_t>(offset);
  }
  int64_t Factored(uint64_t offset) const {
    return static_cast<int64_t>(offset * description_.data_alignment);
  }
  void Set(uint64_t number, Kind kind, int64_t offset = 0) {
    if (Location* column = Column(row_, number)) *column = {kind, Narrow(offset)};
  }
  void Restore(uint64_t number) {
    if (Location* column = Column(row_, number)) *column = *Column(initial_, number);
  }
  void Advance(uint64_t delta) { location_ += delta * description_.code_alignment; }
  void SetCfaRegister(uint64_t number) {
    row_.cfa = FrameRule::Cfa::kComplex;
    if (number == kStackPointerRegister) row_.cfa = FrameRule::Cfa::kFromSp;
    if (number == kFramePointerRegister) row_.cfa = FrameRule::Cfa::kFromFp;
  }

  // The only expressions understood are those that GCC emits for a realigned stack.
  static bool StartsAtFp(DwarfReader& expression) {
    return expression.Fixed<uint8_t>() == DW_OP_breg0 + kFramePointerRegister;
  }
  void SetCfaExpression(DwarfReader expression) {
    row_.cfa = FrameRule::Cfa::kComplex;
    if (!StartsAtFp(expression)) return;
    row_.cfa_offset = Narrow(expression.Signed());
    if (expression.Fixed<uint8_t>() == DW_OP_deref && expression.AtEnd()) {
      row_.cfa = FrameRule::Cfa::kSavedNearFp;
    }
  }
  void SetExpression(uint64_t number, DwarfReader expression) {
    const bool near_fp = StartsAtFp(expression);
    const int64_t offset = near_fp ? expression.Signed() : 0;
    Set(number, near_fp && expression.AtEnd() ? Kind::kNearFp : Kind::kComplex, offset);
  }

  void Step(DwarfReader& code) {
    const auto opcode = code.Fixed<uint8_t>();
    const uint8_t operand = opcode & 0x3f;
    switch (opcode & 0xc0) {
      case DW_CFA_advance_loc:
        return Advance(operand);
      case DW_CFA_offset:
        return Set(operand, Kind::kNearCfa, Factored(code.Unsigned()));
      case DW_CFA_restore:
        return Restore(operand);
      default:
        break;
    }
    switch (opcode) {
      case DW_CFA_nop:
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
        return SetCfaExpression(code.Take(code.Unsigned()));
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
        return Set(first, Kind::kNearCfa, Factored(code.Unsigned()));
      case DW_CFA_offset_extended_sf:
        return Set(first, Kind::kNearCfa, Factored(code.Signed()));
      case DW_CFA_restore_extended:
        return Restore(first);
      case DW_CFA_undefined:
        return Set(first, Kind::kUndefined);
      case DW_CFA_same_value:
        return Set(first, Kind::kUnchanged);
      case DW_CFA_expression:
        return SetExpression(first, code.Take(code.Unsigned()));
      case DW_CFA_val_expression:
        code.Take(code.Unsigned());
        return Set(first, Kind::kComplex);
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf:
        code.Unsigned();
        return Set(first, Kind::kComplex);
      default:
        understood_ = false;
    }
  }

  const FrameDescription& description_;
  uintptr_t pc_;
  uintptr_t location_;
  bool understood_ = true;
  Row row_;
  Row initial_;
  std::array<Row, 4> remembered_;
  size_t depth_ = 0;
};

FrameRule ToRule(const Row& row) {
  using Kind = Location::Kind;
  if (row.return_address.kind == Kind::kUndefined) return {.cfa = FrameRule::Cfa::kOutermost};
  const bool simple = row.return_address.kind == Kind::kNearCfa &&
                      row.return_address.offset == -static_cast<int>(sizeof(uintptr_t)) &&
                      row.sp.kind == Kind::kUnchanged && row.fp.kind != Kind::kComplex &&
                      std::in_range<int16_t>(row.fp.offset);
  if (!simple) return {.cfa = FrameRule::Cfa::kComplex};
  FrameRule rule{row.cfa_offset, static_cast<int16_t>(row.fp.offset), row.cfa};
  if (row.fp.kind == Kind::kNearCfa) rule.fp = FrameRule::Fp::kSavedNearCfa;
  if (row.fp.kind == Kind::kNearFp) rule.fp = FrameRule::Fp::kSavedNearFp;
  return rule;
}

}  // namespace

FrameRule ComputeFrameRule(const PlacedModule& module, uintptr_t pc) {
  const auto description = FindFrameDescription(module, pc);
  if (!description) return {};
  Interpreter interpreter(*description, pc);
  if (description->is_signal_frame || !interpreter.Run()) return {.cfa = FrameRule::Cfa::kComplex};
  return ToRule(interpreter.row());
}

}  // namespace seep
