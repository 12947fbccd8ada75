// Finds out where a frame keeps its caller's registers: from the unwind tables, and where a C
// library or the kernel has none, from the code. Any thread may call it; it takes no lock and does
// not allocate.
#pragma once

#include "unwinder/call_frame_program.h"

namespace seep {

enum class LayoutKind { kUnknown, kCalled, kSignal, kOutermost };

struct FrameLayout {
  FrameDescription description;
  FrameRow row;  // for kCalled and kSignal

  FrameRow::Place return_address() const {
    return row.registers[description.return_address_register];
  }
};

// `pc` lies inside the call that the frame waits for, or is its next instruction if `is_exact`.
LayoutKind FindFrameLayout(const PlacedModule& module, uintptr_t pc, bool is_exact,
                           FrameLayout& layout);

}  // namespace seep
