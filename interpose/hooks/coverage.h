// Makes sure that the program's allocations reach the hooks, and notes in the recording if they
// cannot. These call the dynamic loader, so they must not run inside an allocator hook.
#pragma once

namespace seep::coverage {

// Returns whether the loader put seep ahead of libc, as opposed to something opening it later.
bool IsAheadOfLibc();

// Call it as the library is loaded. It finds the real functions, so that no hook has to look: a
// hook may run in a signal handler, or in a child of vfork. From then on, coverage follows each
// session.
void Install();

// Where calls come only by patching, patches the modules that were loaded since the last time.
void PatchNewModules();

// A library that is loaded with RTLD_DEEPBIND is bound to libc, past the hooks.
void NoteDeepBinding();

// Returns false if the allocator's own functions are hooked in their place.
bool ExportsGetAllocatorCalls();

}  // namespace seep::coverage
