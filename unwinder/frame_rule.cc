#include "unwinder/frame_rule.h"

#include <dwarf.h>

#include <optional>
#include <utility>

#include "unwinder/frame_layout.h"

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

bool SetCfaOffset(int64_t offset, FrameRule& rule) {
  rule.cfa_words = static_cast<int16_t>(offset / int64_t{sizeof(uintptr_t)});
  return rule.cfa_offset() == offset;
}

bool SimplifyCfa(const FrameDescription& description, const FrameRow& row, FrameRule& rule) {
  if (row.cfa.kind == Kind::kExpression) {
    const auto offset = OffsetFromFp(ExpressionOf(description, row.cfa), true);
    rule.cfa = FrameRule::Cfa::kSavedNearFp;
    return offset && SetCfaOffset(*offset, rule);
  }
  const auto base = static_cast<unsigned>(row.cfa.operand);
  rule.cfa = base == kStackPointerRegister ? FrameRule::Cfa::kFromSp : FrameRule::Cfa::kFromFp;
  return (base == kStackPointerRegister || base == kFramePointerRegister) &&
         SetCfaOffset(row.cfa_offset, rule);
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

bool SimplifyReturnAddress(const FrameLayout& layout, FrameRule& rule) {
  const FrameRow::Place place = layout.return_address();
  if (layout.description.return_address_register != kReturnAddressRegister) return false;
  if (place.kind != Kind::kAtCfaPlus) return kHasLinkRegister && place.kind == Kind::kUnchanged;
  rule.return_address_offset = static_cast<int16_t>(place.operand);
  return place.operand < 0 && place.operand >= INT16_MIN;
}

}  // namespace

FrameRule ComputeFrameRule(const PlacedModule& module, uintptr_t pc, bool is_exact) {
  FrameLayout layout;
  const LayoutKind kind = FindFrameLayout(module, pc, is_exact, layout);
  if (kind == LayoutKind::kUnknown) return {};
  if (kind == LayoutKind::kOutermost) return {.cfa = FrameRule::Cfa::kOutermost};

  const auto& [description, row] = layout;
  FrameRule rule;
  const bool is_simple = kind == LayoutKind::kCalled && SimplifyReturnAddress(layout, rule) &&
                         row.registers[kStackPointerRegister].kind == Kind::kUnchanged &&
                         SimplifyCfa(description, row, rule) &&
                         SimplifyFp(description, row.registers[kFramePointerRegister], rule);
  return is_simple ? rule : FrameRule{.cfa = FrameRule::Cfa::kComplex};
}

}  // namespace seep
