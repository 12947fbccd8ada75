// Runs the call frame instructions of .eh_frame (DWARF 5, section 6.4). Any thread may call these;
// they take no lock and do not allocate.
#pragma once

#include <array>
#include <cstdint>

#include "unwinder/eh_frame.h"
#include "unwinder/platform/registers.h"

namespace seep {

// Where the caller's registers are, at one instruction. Six of these lie on the host's stack at
// once, so they are packed.
struct FrameRow {
  enum class Kind : uint32_t {
    kUnchanged,
    kUndefined,
    kCfaPlus,
    kAtCfaPlus,
    kInRegister,
    kExpression,
    kAtExpression,
  };
  struct Place {
    Kind kind : 3;
    int32_t operand : 29;  // an offset, a register, or where the expression is
  };
  static constexpr int64_t kOperandLimit = 1 << 28;

  Place cfa{};             // in a register, or an expression
  int32_t cfa_offset = 0;  // added to that register
  std::array<Place, kRegisterCount> registers{};
};

// Fails on instructions that it does not know.
[[nodiscard]] bool RunCallFrameProgram(const FrameDescription& description, uintptr_t pc,
                                       FrameRow& row);

DwarfReader ExpressionOf(const FrameDescription& description, FrameRow::Place place);

}  // namespace seep
