// The files in memory that the process has opened, and what each is charged with. The caller holds
// the tables' lock.
//
// Nothing hooks close. A sweep finds which files are still there, and the rest are then dropped.
#pragma once

#include <array>
#include <cstdint>

#include "interpose/base/append_only.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/hash_index.h"
#include "interpose/collect/series_totals.h"

namespace seep {

struct MemoryFile {
  uint64_t key = 0;  // from its device and inode
  uint32_t series = 0;
  int descriptor = -1;
  bool has_origin = false;  // a hook saw it being opened
  bool is_found = false;    // by the sweep that is under way, or else since the last
  bool has_been_swept = false;
  uint64_t found_bytes = 0;
  uint64_t charged_bytes = 0;
  // A segment from shm_open lasts after its last close, so it is followed by this path.
  FixedString<80> path;
};

class MemoryFileTable {
 public:
  static uint64_t KeyOf(uint64_t device, uint64_t inode);

  uint32_t size() const { return size_; }
  MemoryFile& operator[](uint32_t index) const { return files_[index]; }

  // Returns null if there is no room.
  MemoryFile* Add(const MemoryFile& file);

  // The rest is for the worker.
  void BeginSweep();
  MemoryFile* Find(uint64_t key);
  bool HasDescriptor(int descriptor);
  // Charges what was found, and drops the files that were not. Returns whether any size has
  // changed.
  bool FinishSweep(SeriesTotals& totals);

 private:
  void IndexNewFiles();

  StableArray<MemoryFile, 1 << 16, arena::Priority::kTable> files_;
  uint32_t size_ = 0;
  uint32_t indexed_ = 0;
  HashIndex index_;  // by key, and by descriptor
  // The latest file for each descriptor number, so that one which is closed at once needs no room.
  std::array<uint16_t, 1024> latest_{};
};

}  // namespace seep
