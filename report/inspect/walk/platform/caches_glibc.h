// Finds the blocks in glibc's fast bins and thread caches. They are free, but marked as in use.
#pragma once

#include <span>

#include "report/inspect/walk/platform/arenas_glibc.h"

namespace seep::glibc {

// Removes them from the blocks, which must be in order.
void RemoveCached(const WalkContext& context, std::span<const Arena> arenas,
                  std::vector<AddressRange>& blocks);

}  // namespace seep::glibc
