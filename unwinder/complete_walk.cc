#include "unwinder/complete_walk.h"

#include "unwinder/dwarf_expression.h"
#include "unwinder/frame_layout.h"

namespace seep {
namespace {

using Kind = FrameRow::Kind;
using Value = std::optional<uintptr_t>;

RegisterFile FileOf(const Registers& registers) {
  RegisterFile file;
  if (registers.link != 0) file.Set(kReturnAddressRegister, registers.link);
  file.Set(kProgramCounterRegister, registers.pc);
  file.Set(kStackPointerRegister, registers.sp);
  file.Set(kFramePointerRegister, registers.fp);
  for (size_t i = 0; registers.others_known && i < registers.others.size(); ++i) {
    file.Set(kOtherCalleeSavedRegisters[i], registers.others[i]);
  }
  for (unsigned number = 0; registers.interrupted != nullptr && number < kRegisterCount; ++number) {
    file.Set(number, InterruptedRegister(*registers.interrupted, number));
  }
  return file;
}

Value Read(StackMemory& memory, Value address) {
  uintptr_t word = 0;
  return address && memory.Read(*address, word) ? Value(word) : std::nullopt;
}

Value FindCfa(const FrameDescription& description, const FrameRow& row, const RegisterFile& frame,
              StackMemory& memory) {
  if (row.cfa.kind == Kind::kExpression) {
    return Evaluate(ExpressionOf(description, row.cfa), frame, memory, std::nullopt);
  }
  const Value base = row.cfa.kind == Kind::kInRegister ? frame.Get(row.cfa.operand) : std::nullopt;
  return base ? Value(*base + row.cfa_offset) : std::nullopt;
}

// It is not inlined, so that its copy of the registers and the interpreter's rows share the stack.
[[gnu::noinline]] bool StepToCaller(const FrameLayout& layout, bool is_signal_frame,
                                    StackMemory& memory, RegisterFile& frame) {
  const FrameDescription& description = layout.description;
  const FrameRow& row = layout.row;
  const RegisterFile callee = frame;
  const Value cfa = FindCfa(description, row, callee, memory);
  if (!cfa) return false;
  frame.Set(kStackPointerRegister, cfa);
  frame.Set(kProgramCounterRegister, std::nullopt);
  for (unsigned number = 0; number < kRegisterCount; ++number) {
    const FrameRow::Place place = row.registers[number];
    const auto evaluate = [&] {
      return Evaluate(ExpressionOf(description, place), callee, memory, cfa);
    };
    if (place.kind == Kind::kUndefined) frame.Set(number, std::nullopt);
    if (place.kind == Kind::kCfaPlus) frame.Set(number, *cfa + place.operand);
    if (place.kind == Kind::kAtCfaPlus) frame.Set(number, Read(memory, *cfa + place.operand));
    if (place.kind == Kind::kInRegister) frame.Set(number, callee.Get(place.operand));
    if (place.kind == Kind::kExpression) frame.Set(number, evaluate());
    if (place.kind == Kind::kAtExpression) frame.Set(number, Read(memory, evaluate()));
  }
  const Value pc = frame.Get(description.return_address_register);
  if (!is_signal_frame) frame.Set(description.return_address_register, std::nullopt);
  frame.Set(kProgramCounterRegister, pc ? Value(StripSignature(*pc)) : std::nullopt);

  // Only a signal handler may run on another stack. A function that has left its return address in
  // a register need not have a frame, and the next step cannot use that register again.
  const Value sp = frame.Get(kStackPointerRegister);
  const Value callee_sp = callee.Get(kStackPointerRegister);
  const bool is_leaf = kHasLinkRegister && layout.return_address().kind == Kind::kUnchanged;
  return sp && (is_signal_frame || sp > callee_sp || (is_leaf && sp == callee_sp));
}

}  // namespace

WalkEnd WalkCompletely(Registers& registers, StackMemory& memory, FrameBuffer& stack) {
  RegisterFile frame = FileOf(registers);
  PlacedModule module;
  bool is_exact = registers.is_exact;
  while (const Value pc = frame.Get(kProgramCounterRegister)) {
    if (*pc == 0) return WalkEnd::kOutermost;
    const uintptr_t instruction = is_exact ? *pc : *pc - 1;
    if (!module.Contains(instruction) && !modules::Find(instruction, module)) {
      registers = {*pc, frame.Get(kStackPointerRegister).value_or(0),
                   frame.Get(kFramePointerRegister).value_or(0)};
      return WalkEnd::kGeneratedCode;
    }
    if (!PushNativeFrame(module, instruction, stack)) return WalkEnd::kTooDeep;

    FrameLayout layout;
    const LayoutKind kind = FindFrameLayout(module, instruction, is_exact, layout);
    if (kind == LayoutKind::kOutermost) return WalkEnd::kOutermost;
    is_exact = kind == LayoutKind::kSignal;
    if (kind == LayoutKind::kUnknown || !StepToCaller(layout, is_exact, memory, frame)) break;
  }
  return WalkEnd::kCutShort;
}

}  // namespace seep
