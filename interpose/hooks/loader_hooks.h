// The hooks on dlopen and dlsym. They let seep
// - start its agent when a launcher looks up JNI_CreateJavaVM,
// - see the calls of those who look up malloc or mmap in libc itself, as Java's FFM and Python's
// ctypes do,
// - and save the symbols of a library that is about to be deleted.
// All else passes through untouched.
#pragma once

#include "interpose/hooks/system_hooks.h"

namespace seep {

std::span<const SystemHook> LoaderHooks();

}  // namespace seep
