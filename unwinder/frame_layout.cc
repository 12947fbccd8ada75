#include "unwinder/frame_layout.h"

#include "interpose/base/platform/libc.h"
#include "interpose/platform/epilogue.h"
#include "unwinder/platform/loader.h"

namespace seep {
namespace {

using Kind = FrameRow::Kind;
using Place = FrameRow::Place;

bool IsSignalReturn(uintptr_t address) {
  return IsReadable(address) && IsReadable(address + kSignalReturnCode.size() - 1) &&
         std::string_view(reinterpret_cast<const char*>(address), kSignalReturnCode.size()) ==
             kSignalReturnCode;
}

void DescribeSignalFrame(FrameLayout& layout) {
  layout.description.return_address_register = kProgramCounterRegister;
  layout.row.cfa = Place{Kind::kInRegister, kStackPointerRegister};
  layout.row.cfa_offset = kContextAboveStackPointer;
  for (unsigned number = 0; number < kRegisterCount; ++number)
    layout.row.registers[number] =
        Place{Kind::kAtCfaPlus, static_cast<int32_t>(PlaceInContext(number))};
}

[[gnu::noinline]] LayoutKind DescribeByEpilogue(const PlacedModule& module, uintptr_t next,
                                                bool is_exact, FrameRow& row) {
  const Module::Code code = modules::Get(module.id).code;
  const Epilogue epilogue = FollowToReturn(
      {reinterpret_cast<const uint8_t*>(module.bias + code.start), code.end - code.start},
      next - module.bias - code.start, !is_exact);
  if (epilogue.outcome == Epilogue::kNeverReturns) return LayoutKind::kOutermost;
  if (epilogue.outcome == Epilogue::kNotFound) return LayoutKind::kUnknown;
  const auto place = [](int32_t offset) {
    return Place{offset != 0 ? Kind::kAtCfaPlus : Kind::kUnchanged, offset};
  };
  row.cfa = Place{Kind::kInRegister, static_cast<int32_t>(epilogue.cfa_register)};
  row.cfa_offset = epilogue.cfa_offset;
  for (const unsigned number : kOtherCalleeSavedRegisters)
    row.registers[number] = Place{Kind::kUndefined};
  row.registers[kFramePointerRegister] = place(epilogue.fp_offset);
  row.registers[kReturnAddressRegister] = place(epilogue.return_address_offset);
  return LayoutKind::kCalled;
}

}  // namespace

LayoutKind FindFrameLayout(const PlacedModule& module, uintptr_t pc, bool is_exact,
                           FrameLayout& layout) {
  const uintptr_t next = is_exact ? pc : pc + 1;
  const auto description = FindFrameDescription(module, pc);
  layout.description = description.value_or(FrameDescription{});
  // AArch64's kernels have no table for this code, or one that skips the interrupted frame.
  if ((!description || description->is_signal_frame) && IsSignalReturn(next)) {
    DescribeSignalFrame(layout);
    return LayoutKind::kSignal;
  }
  if (!description) {
    if (IsInEntryPoint(pc)) return LayoutKind::kOutermost;
    // musl is built without unwind tables.
    const bool is_musl = IsMusl() && module.bias == MuslDebugList()->r_ldbase;
    return is_musl ? DescribeByEpilogue(module, next, is_exact, layout.row) : LayoutKind::kUnknown;
  }
  if (description->return_address_register >= kRegisterCount ||
      !RunCallFrameProgram(*description, pc, layout.row))
    return LayoutKind::kUnknown;
  if (layout.return_address().kind == Kind::kUndefined) return LayoutKind::kOutermost;
  return description->is_signal_frame ? LayoutKind::kSignal : LayoutKind::kCalled;
}

}  // namespace seep
