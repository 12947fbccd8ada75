// Sees to it that the blocks of native pools reach seep: those of std::pmr, those whose functions
// the user has named, and those that use the macros of seep.h.
#pragma once

namespace seep::pool_hooks {

// From now on it follows every recording.
void Install();

// Call these under a ReentryGuard, as a library is about to be opened and after one may have been.
void ExpectNewModules();
void HookNewModules();

}  // namespace seep::pool_hooks
