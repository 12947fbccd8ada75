// Takes native stacks without frame pointers: by cached rules where they suffice, which is nearly
// always, and otherwise by all that DWARF can say. Any thread may call it, also inside malloc.
#pragma once

#include <cstdint>

#include "unwinder/frame_buffer.h"
#include "unwinder/modules.h"
#include "unwinder/platform/registers.h"
#include "unwinder/stack_memory.h"

namespace seep {

enum class WalkEnd {
  kOutermost,
  kGeneratedCode,  // the registers then describe the first frame outside every module
  kCutShort,
  kTooDeep,
};

// Appends the frames from `registers` outwards.
WalkEnd WalkNative(Registers& registers, StackMemory& memory, FrameBuffer& stack);

// Says in the stack itself why it is not whole.
inline void MarkEnd(WalkEnd end, FrameBuffer& stack) {
  if (end == WalkEnd::kGeneratedCode) stack.End(format::Marker::kGeneratedCode);
  if (end == WalkEnd::kCutShort) stack.End(format::Marker::kCutShort);
  if (end == WalkEnd::kTooDeep) stack.End(format::Marker::kTooDeep);
}

// Frames in the module that holds `address` are left out from now on. It has room for seep's two
// libraries.
void HideModuleAt(const void* address);
bool IsHidden(const PlacedModule& module);

// Gives back the memory of the cache. No thread may be in a walk.
void ClearFrameRuleCache();

// Appends one frame unless it is hidden. `pc` lies inside an instruction.
[[nodiscard]] bool PushNativeFrame(const PlacedModule& module, uintptr_t pc, FrameBuffer& stack);

}  // namespace seep
