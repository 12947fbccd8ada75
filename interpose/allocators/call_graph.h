// What the direct calls and jumps of a linked-in allocator show, with or without symbols.
#pragma once

#include <span>

#include "interpose/allocators/known_allocator.h"

namespace seep {

// Finds the functions of which one is on the stack during any call of the allocator: its entries,
// what those call, and whatever those jump to in place of a call. Returns how many it has stored.
size_t FindAllocatorCode(const Decoder& decoder, const KnownAllocator& allocator, uintptr_t bias,
                         std::span<LinkedAllocator::Code> found);

// Returns whether jemalloc's free has been inlined into other functions, as link-time optimisation
// does. Those then go to its slow path, which nothing but an entry should.
bool IsFreeInlined(const Decoder& decoder, const KnownAllocator& allocator, CodeRange text);

}  // namespace seep
