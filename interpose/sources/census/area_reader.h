// Reads the kernel's list of mappings. Unlike smaps, /proc/PID/maps walks no page tables, so the
// kernel holds its lock only for the few lines of each read.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace seep {

struct Area {
  uintptr_t start = 0;
  uintptr_t end = 0;
  bool is_accessible = false;
  bool is_writable = false;
  bool is_shared = false;
  uint64_t offset = 0;
  uint64_t device = 0;  // as stat has it
  uint64_t inode = 0;
  std::string_view name;  // valid until the next area is read

  bool IsAnonymous() const { return !is_shared && (!name.starts_with('/') || name == "/dev/zero"); }
};

class AreaReader {
 public:
  void Begin(int maps);

  // Reads the next area, in order of address. An area may overlap the one before, if they changed
  // in between.
  bool Next(Area& area);
  bool failed() const { return failed_; }

 private:
  int maps_ = 0;
  bool failed_ = false;
  uint64_t offset_ = 0;
  size_t taken_ = 0;
  size_t filled_ = 0;
  std::array<char, 20 << 10> buffer_;  // the longest path, with every byte escaped
};

}  // namespace seep
