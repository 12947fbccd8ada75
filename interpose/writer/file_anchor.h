// Keeps hold of an open file without a descriptor, by mapping one inaccessible page of it. The file
// then keeps its lock, and its content if it is deleted, while the host sees no descriptor. The
// tool finds the recording by this mapping. A forked child does not inherit it.
#pragma once

#include <cstdint>

#include "interpose/base/fixed_string.h"

namespace seep {

class FileAnchor {
 public:
  // Lets go of any earlier file. Some file systems cannot map, and nothing is held then.
  void Hold(int descriptor);
  void Release();
  void DropAfterFork();

  bool is_held() const { return start_ != 0; }

  // Sets `path` to the name that the file has now. Returns false if it has none, or that is
  // unknown.
  bool FindName(Path& path) const;

  // Writes the file's first bytes to another file, and lets go of it.
  void MoveContent(uint64_t size, int to);

 private:
  uintptr_t start_ = 0;
  bool is_inherited_ = false;  // a sandbox may forbid leaving it out of children
};

}  // namespace seep
