#include "unwinder/frame_rule.h"

#include <dwarf.h>

#include <optional>
#include <utility>

#include "unwinder/call_frame_program.h"
#include "unwinder/platform/loader.h"

namespace seep {
namespace {

using Kind = FrameRow::Kind;

// GCC describes a realigned stack by "fp + offset", and for the CFA by the word that is there.
std::optional<int64_t> OffsetFromFp(DwarfReader expression, bool is_dereferenced) {
  if (expression.Fixed<uint8_t>() != DW_OP_breg0 + kFramePointerRegister) return std::nullopt;
  const int64_t offset = expression.Signed();
  if (is_dereferenced && expression.Fixed<uint8_t>() != DW_OP_deref) return std::nullopt;
  return expression.AtEnd() ? std::optional(offset) : std::nullopt;
}

bool SimplifyCfa(const FrameDescription& description, const FrameRow& row, FrameRule& rule) {
  if (row.cfa.kind == Kind::kExpression) {
    const auto offset = OffsetFromFp(ExpressionOf(description, row.cfa), true);
    rule.cfa = FrameRule::Cfa::kSavedNearFp;
    rule.cfa_offset = static_cast<int32_t>(offset.value_or(0));
    return offset && std::in_range<int32_t>(*offset);
  }
  const auto base = static_cast<unsigned>(row.cfa.operand);
  rule.cfa = base == kStackPointerRegister ? FrameRule::Cfa::kFromSp : FrameRule::Cfa::kFromFp;
  rule.cfa_offset = row.cfa_offset;
  return base == kStackPointerRegister || base == kFramePointerRegister;
}

bool SimplifyFp(const FrameDescription& description, FrameRow::Place place, FrameRule& rule) {
  std::optional<int64_t> offset;
  if (place.kind == Kind::kUnchanged || place.kind == Kind::kUndefined) return true;
  if (place.kind == Kind::kAtCfaPlus) {
    rule.fp = FrameRule::Fp::kSavedNearCfa;
    offset = int64_t{place.operand};
  } else if (place.kind == Kind::kAtExpression) {
    rule.fp = FrameRule::Fp::kSavedNearFp;
    offset = OffsetFromFp(ExpressionOf(description, place), false);
  }
  rule.fp_offset = static_cast<int16_t>(offset.value_or(0));
  return offset && std::in_range<int16_t>(*offset);
}

}  // namespace

FrameRule ComputeFrameRule(const PlacedModule& module, uintptr_t pc) {
  const auto description = FindFrameDescription(module, pc);
  if (!description && IsInEntryPoint(pc)) return {.cfa = FrameRule::Cfa::kOutermost};
  FrameRow row;
  if (!description || !RunCallFrameProgram(*description, pc, row)) return {};
  const FrameRow::Place return_address = row.registers[kReturnAddressRegister];
  if (return_address.kind == Kind::kUndefined) return {.cfa = FrameRule::Cfa::kOutermost};

  FrameRule rule;
  const bool is_simple = !description->is_signal_frame && return_address.kind == Kind::kAtCfaPlus &&
                         return_address.operand == kReturnAddressFromCfa &&
                         row.registers[kStackPointerRegister].kind == Kind::kUnchanged &&
                         SimplifyCfa(*description, row, rule) &&
                         SimplifyFp(*description, row.registers[kFramePointerRegister], rule);
  return is_simple ? rule : FrameRule{.cfa = FrameRule::Cfa::kComplex};
}

}  // namespace seep
