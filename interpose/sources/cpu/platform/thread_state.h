// What a signal handler needs to know about the CPU in order to run safely on any thread.
#pragma once

namespace seep {

// A thread from a raw clone may have no thread-local storage.
bool HasThreadLocalStorage();

}  // namespace seep
