// Makes sure that the program's allocations reach the hooks, and notes in the recording if they
// cannot. These call the dynamic loader, so they must not run inside an allocator hook.
#pragma once

namespace seep::coverage {

// Whether the loader put seep ahead of libc, rather than something opening it later.
bool IsPreloaded();

// At load, so that no hook has to look: it may run in a signal handler, or in a vfork child.
void FindRealFunctions();

// As a recording begins. Follow with Extend().
void Establish();

// Where calls come only by patching, patches the modules that were loaded since.
enum class Caller { kHost, kHousekeeper };
void Extend(Caller caller);

// Takes all patches back. For the housekeeper, if there are any.
void Withdraw();

void ResetAfterFork();

bool ProgramDefinesMalloc();

// A library that is loaded with RTLD_DEEPBIND is bound to libc, past the hooks.
void NoteDeepBinding();
bool MayMissBlocks();

}  // namespace seep::coverage
