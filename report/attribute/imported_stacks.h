// Makes other profilers' stacks read like seep's own.
#pragma once

#include "report/model/profile.h"

namespace seep {

// Drops the frames inside the allocator, marks its entry point, and warns of addresses that lie in
// no file. The frames must have their names.
void NormalizeImportedStacks(Profile& profile);

}  // namespace seep
