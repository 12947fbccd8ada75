// Of the limits that cgroups, v1 or v2, put on this process's memory, the one that leaves least
// room. For one thread at a time. It only reads.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "interpose/base/fixed_string.h"
#include "interpose/base/held_file.h"

namespace seep {

class MemoryLimit {
 public:
  struct Reading {
    uint64_t limit = 0;      // 0 if there is none
    uint64_t charged = 0;    // to the whole group, without file pages that the kernel can drop
    bool throttles = false;  // the limit is memory.high, at which the kernel slows the group down
    // These are parts of `charged`. The rest is the kernel's own memory.
    uint64_t anonymous = 0;
    uint64_t shared = 0;
    uint64_t sockets = 0;  // v1 counts them apart
  };

  // `membership` is the text of /proc/PID/cgroup, and `root` where the hierarchies are mounted.
  void Open(std::string_view membership, std::string_view root, bool in_host_table);
  Reading Read();

  void Close();
  void DropAfterFork();

 private:
  enum File { kLimit, kUsage, kStatistics, kHigh, kCount };

  template <typename ReadFile>
  static Reading Interpret(ReadFile read, bool is_v1);
  void Consider(std::string_view folder, bool is_v1, bool in_host_table);

  std::array<HeldFile, kCount> files_{};
  bool is_v1_ = false;
  Path folder_;
  Path path_;
  std::array<char, 8192> buffer_;
};

}  // namespace seep
