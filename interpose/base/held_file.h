// A file that seep keeps open. If the worker has a thread, the descriptor is in that thread's own
// table, out of the host's sight. Where it has to be in the host's table, it is moved to a high
// number and checked before each use, because the host may close it and reuse the number.
#pragma once

#include <cstdint>

namespace seep {

class HeldFile {
 public:
  // Takes over a descriptor; a negative one leaves nothing held.
  void Adopt(int descriptor, bool in_host_table);

  // Takes over a descriptor only if it is the same file as was held before, and else closes it.
  void Readopt(int descriptor, bool in_host_table);

  // Returns whether the path leads to the file that was held last.
  bool WasAt(const char* path) const;

  // Returns a negative number if no file is held, or if the host has reused its descriptor.
  int Descriptor();

  // Returns whether it was open, and the host has closed it since.
  bool WasTaken() { return open_ && Descriptor() < 0; }

  void Close();

  // A child has a copy of the host's table, but not of the worker's.
  void DropAfterFork();

 private:
  bool IsSameFile(int descriptor) const;

  bool open_ = false;
  bool in_host_table_ = false;
  int descriptor_ = 0;
  uint64_t device_ = 0;
  uint64_t inode_ = 0;
};

// Gives the calling thread an empty descriptor table. A seccomp policy may refuse that.
bool LeaveHostDescriptorTable();

// Returns whether seep may keep its files open among the host's for good.
bool HasDescriptorsToSpare();

}  // namespace seep
