// A return from main calls exit inside libc, past the hook. The last tick must still come before
// any handler or static destructor has freed anything.
#pragma once

namespace seep {

// Call it on the main thread, before the program starts.
void FinishWhenMainReturns();

}  // namespace seep
