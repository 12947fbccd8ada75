// What the guest needs to know about the C library. Any thread may call these.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>

#include "interpose/base/dynamic_section.h"

namespace seep {

// Returns what getauxval would, for the types that every kernel gives. Before glibc 2.16, the first
// call takes the loader's lock.
uintptr_t AuxiliaryValue(uintptr_t type);

bool IsLibc(const DynamicSection& module);

// Returns whether a module of this name is a part of the C library.
bool IsPartOfLibc(std::string_view name);

// Returns false under another C library. A program that inherits LD_PRELOAD may have any.
bool HasSupportedLibc();

// Does what pthread_atfork does, and needs no symbol that another C library lacks.
void RegisterForkHandlers(void (*before)(), void (*in_parent)(), void (*in_child)());

// Returns the end of the stack that the library made for a thread. The main thread's is elsewhere.
uintptr_t EndOfThreadStack(pthread_t thread);

// Returns whether the attributes hold a stack that the caller has allocated.
bool HasCallersStack(const pthread_attr_t& attributes);

// The library's malloc leaves freed blocks up to this size unmerged, each on a free list.
inline constexpr uint64_t kLargestUnmergedBlock = 128;

// Returns how much memory a block takes in the library's malloc, before it is aligned.
uint64_t SizeWithLibcHeader(uint64_t size);

// Returns whether a pointer into a block of the library's malloc may be the allocator's own.
bool MayBeLibcFreeListLink(uintptr_t pointer, uintptr_t block_end);

}  // namespace seep
