// What the guest needs to know about the C library. One build serves glibc and musl, whose types
// agree on 64-bit CPUs. Any thread may call these.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>

#include "interpose/base/dynamic_section.h"

namespace seep {

// Whether a thread-local variable is as far from the thread pointer on every thread.
#if defined(SEEP_DYNAMIC_TLS)
inline constexpr bool kHasStaticTls = false;
#else
inline constexpr bool kHasStaticTls = true;
#endif

// Returns what getauxval would, for the types that every kernel gives. Before glibc 2.16, the first
// call takes the loader's lock.
uintptr_t AuxiliaryValue(uintptr_t type);

// Returns musl's list of modules for debuggers, or null under glibc.
const r_debug* MuslDebugList();
inline bool IsMusl() { return MuslDebugList() != nullptr; }

bool IsLibc(const DynamicSection& module);

// Returns whether a module of this name is a part of the C library.
bool IsPartOfLibc(std::string_view name);

// Returns false under another C library, or a musl before 1.2.2, whose loader calls malloc under a
// lock that a sample needs. A program that inherits LD_PRELOAD may have any.
bool HasSupportedLibc();

// Does what pthread_atfork does, and needs no symbol that another C library lacks.
void RegisterForkHandlers(void (*before)(), void (*in_parent)(), void (*in_child)());

// Call it before the next two. It takes the loader's lock.
void LearnThreadLayout();
// Returns how far at most a thread's stack goes on above its pthread_t, which is the address of its
// descriptor.
uintptr_t BytesAboveDescriptor();
// Returns the end of the stack that the library made for this thread. The main thread's is
// elsewhere.
uintptr_t EndOfThreadStack();

// Returns how many keys pthread_getspecific may be asked for.
unsigned CountThreadKeys();

// Returns whether the attributes hold a stack that the caller has allocated.
bool HasCallersStack(const pthread_attr_t& attributes);

// The library's malloc leaves freed blocks up to this size unmerged, each on a free list.
inline constexpr uint64_t kLargestUnmergedBlock = 128;

// Returns how much memory a block takes in the library's malloc, before it is aligned.
uint64_t SizeWithLibcHeader(uint64_t size);

// Returns whether a pointer into a block of the library's malloc may be the allocator's own.
bool MayBeLibcFreeListLink(uintptr_t pointer, uintptr_t block_end);

}  // namespace seep
