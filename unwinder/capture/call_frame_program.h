// Runs a function's call frame instructions (DWARF 5, section 6.4) and boils the result down to a
// FrameRule. Any thread may call it; it takes no lock and does not allocate.
#pragma once

#include <cstdint>

#include "unwinder/capture/frame_rule.h"
#include "unwinder/capture/modules.h"

namespace seep {

FrameRule ComputeFrameRule(const PlacedModule& module, uintptr_t pc);

}  // namespace seep
