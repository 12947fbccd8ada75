// Makes up for a missing .eh_frame_hdr, which a linker writes only on request. musl-gcc, for one,
// does not ask for it.
#pragma once

#include "unwinder/eh_frame.h"
#include "unwinder/platform/loader.h"

namespace seep {

// Finds .eh_frame among the object's read-only data, and indexes it in lasting arena memory. The
// result's base is an ELF address, without the bias. It is empty if there is no table or no room.
UnwindIndex BuildUnwindIndex(const LoadedObject& object);

}  // namespace seep
