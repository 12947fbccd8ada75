// Asks the dynamic loader which object holds an address. It never allocates. From glibc 2.35 on it
// takes no lock; object_list.h says what happens before that, and under musl.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>

namespace seep {

struct LoadedObject {
  const char* name = nullptr;  // any other default would put relocations into every table of these
  uintptr_t start = 0;
  uintptr_t end = 0;
  uintptr_t bias = 0;
  uintptr_t unwind_index = 0;
};

// Takes the loader's lock, so that the first lookup need not.
void ChooseLoaderLookup();
bool FindLoadedObject(uintptr_t address, LoadedObject& found);

// Returns whether the address is in _start, which has no unwind table in an old glibc.
bool IsInEntryPoint(uintptr_t address);

// Returns nothing if the object's headers are not in memory.
std::span<const ElfW(Phdr)> SegmentsOf(const LoadedObject& object);

}  // namespace seep
