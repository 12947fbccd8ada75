// Once another library exports malloc, musl's calloc no longer trusts new memory to be zero, and
// reads all of a block. That would cost a large one a page fault for every page.
#pragma once

namespace seep {

// Returns what to call in place of the definition of calloc, which may be the definition itself.
void* CheapestCalloc(void* definition, bool is_libc);

}  // namespace seep
