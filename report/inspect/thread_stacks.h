// Finds the stacks of an image's threads, and the parts of them that are in use.
#pragma once

#include <vector>

#include "report/inspect/image/area_map.h"

namespace seep {

struct ThreadStack {
  AddressRange live;                    // with the thread's own variables
  const ThreadState* thread = nullptr;  // null if it is not known whose it is
};

// Claims the stacks among the memory that is left.
std::vector<ThreadStack> ClaimStacks(const MemoryImage& image, AreaMap& areas);

}  // namespace seep
