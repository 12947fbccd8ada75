// The files under /proc that describe this process's memory. Each is opened when it is needed, and
// they can be held, since the host may go into a chroot or drop the right to open them. For one
// thread at a time.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "interpose/base/held_file.h"

namespace seep {

class ProcFiles {
 public:
  enum File { kStatm, kStatus, kMaps, kPagemap, kMem, kCount };

  struct Resident {
    uint64_t bytes = 0;
    uint64_t file_bytes = 0;
  };

  void SetTable(bool in_host_table) { in_host_table_ = in_host_table; }
  void OpenAll();
  void Close();
  void DropAfterFork();

  // Returns a negative number if the file cannot be opened.
  int Descriptor(File file);
  // Returns whether the host has closed one. Work that has kept its descriptor must then end.
  bool WasAnyTaken();

  // Returns zeroes if the file cannot be read.
  Resident ReadResident();
  bool HasPagesInSwap();

 private:
  std::array<HeldFile, kCount> files_{};
  bool in_host_table_ = false;
};

// Returns the number after `label` at the start of a line, as in "VmSwap:   12 kB"; 0 if there is
// none.
uint64_t NumberAfter(std::string_view text, std::string_view label);

}  // namespace seep
