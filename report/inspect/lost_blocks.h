// Tells lost blocks from those whose pointers only moved past the reader of a running process.
#pragma once

#include "report/inspect/heap_pass.h"

namespace seep {

// Makes further passes, and leaves unreached in `first` only the blocks that they all agree on.
// Returns the bytes of the others.
double ConfirmUnreached(MemoryImage& image, LoadedModules& modules, JavaVm* vm,
                        const InspectionRequest& request, HeapPass& first);

}  // namespace seep
