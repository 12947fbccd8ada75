// Takes back the exported hooks that have no real function behind them.
//
// A preloaded library's symbols win over those of any library that is opened later. If the program
// has no C++ runtime, such a library would get seep's operator new in place of its own. If it has
// no jemalloc, a weak reference to mallocx would make it believe that it has.
#pragma once

namespace seep {

// Call at start-up, when seep is preloaded and before the program's own constructors.
void WithdrawUnbackedExports();

// Call at the same time if memory is not recorded. It binds the program straight to its allocator,
// so that the hooks cost nothing. They still work for whoever has kept their address.
void WithdrawAllocatorExports();

}  // namespace seep
