#include "unwinder/complete_walk.h"

#include "unwinder/call_frame_program.h"
#include "unwinder/dwarf_expression.h"
#include "unwinder/platform/loader.h"

namespace seep {
namespace {

using Kind = FrameRow::Kind;
using Value = std::optional<uintptr_t>;

RegisterFile FileOf(const Registers& registers) {
  RegisterFile file;
  file.Set(kReturnAddressRegister, registers.pc);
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
[[gnu::noinline]] bool StepToCaller(const FrameDescription& description, const FrameRow& row,
                                    StackMemory& memory, RegisterFile& frame) {
  const RegisterFile callee = frame;
  const Value cfa = FindCfa(description, row, callee, memory);
  if (!cfa) return false;
  frame.Set(kStackPointerRegister, cfa);
  frame.Set(kReturnAddressRegister, std::nullopt);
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
  // Only a signal handler may run on another stack.
  const Value sp = frame.Get(kStackPointerRegister);
  return sp && (description.is_signal_frame || sp > callee.Get(kStackPointerRegister));
}

}  // namespace

WalkEnd WalkCompletely(Registers& registers, StackMemory& memory, FrameBuffer& stack) {
  RegisterFile frame = FileOf(registers);
  PlacedModule module;
  bool was_interrupted = registers.interrupted != nullptr;
  while (const Value pc = frame.Get(kReturnAddressRegister)) {
    if (*pc == 0) return WalkEnd::kOutermost;
    const uintptr_t instruction = was_interrupted ? *pc : *pc - 1;
    if (!module.Contains(instruction) && !modules::Find(instruction, module)) {
      registers = {*pc, frame.Get(kStackPointerRegister).value_or(0),
                   frame.Get(kFramePointerRegister).value_or(0)};
      return WalkEnd::kGeneratedCode;
    }
    if (!PushNativeFrame(module, instruction, stack)) return WalkEnd::kTooDeep;

    const auto description = FindFrameDescription(module, instruction);
    if (!description && IsInEntryPoint(instruction)) return WalkEnd::kOutermost;
    FrameRow row;
    if (!description || !RunCallFrameProgram(*description, instruction, row)) break;
    if (row.registers[kReturnAddressRegister].kind == Kind::kUndefined) return WalkEnd::kOutermost;
    if (!StepToCaller(*description, row, memory, frame)) break;
    was_interrupted = description->is_signal_frame;
  }
  return WalkEnd::kCutShort;
}

}  // namespace seep
