// A return from main calls exit inside libc, past the hook. The last tick must still come before
// any handler or static destructor has freed anything.
#pragma once

#include <span>

namespace seep {

// Call it on the main thread, before the program starts.
void FinishWhenMainReturns();

// Returns the arguments of main if libc has begun to start the program through seep's hook. musl
// runs the libraries' constructors only then.
std::span<char*> ArgumentsOfMain();

}  // namespace seep
