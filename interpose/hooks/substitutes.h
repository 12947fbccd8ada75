// Allocator functions written in terms of the basic ones.
//
// The C++ operators stand in for the runtime's, which would only call the hooks a second time. The
// others serve libraries that found seep's function by a weak reference before exports.h could act.
#pragma once

#include "interpose/allocators/hook_list.h"

namespace seep {

// Returns null for the functions that every libc has.
void* SubstituteFor(Hook hook);

}  // namespace seep
