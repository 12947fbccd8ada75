// Recognises the memory that the C library maps for itself, past the hooks, by what it writes
// there. Reads go through /proc/PID/mem, so they cannot fault. Give only resident pages: a read
// would make any other resident.
#pragma once

#include <cstdint>

namespace seep {

class Signatures {
 public:
  constexpr explicit Signatures(int memory) : memory_(memory) {}

  // The end of the arena's heap, or of the block with a mapping of its own, that starts on this
  // page; 0 if none does.
  uintptr_t EndOfMallocMapping(uintptr_t page) const;

  // The first address after this one at which an arena's heap can start.
  static uintptr_t NextHeapPlace(uintptr_t address);

  // Returns the page that the next function reads.
  static uintptr_t DescriptorPageBelow(uintptr_t end);
  bool IsEndOfThreadStack(uintptr_t end) const;

  // The end of the zero-filled data of the module whose ELF header is on this page; 0 if none is.
  uintptr_t EndOfModule(uintptr_t page) const;

 private:
  template <typename T>
  bool Read(uintptr_t address, T& value) const;

  int memory_;
};

}  // namespace seep
