// Allocator functions written in terms of the basic ones.
//
// seep exports every function on its list, so a program that tests for one of them as a weak symbol
// will call it even if the real allocator lacks it. And the C++ operators are needed before any C++
// runtime is loaded, as in a C program that opens a C++ library later.
#pragma once

#include "interpose/hooks/hook_list.h"

namespace seep {

// Null for the functions that every libc has.
void* SubstituteFor(Hook hook);

}  // namespace seep
