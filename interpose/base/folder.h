// Lists a folder without libc, whose opendir allocates.
#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <array>
#include <string_view>

#include "interpose/base/system.h"

namespace seep {

// Calls visit(name) for each entry, until that returns false. No descriptor is open during a visit,
// so the host may run meanwhile. Returns whether it has come to the end.
template <typename Visit>
bool ForEachEntry(const char* folder, Visit visit) {
  alignas(dirent64) std::array<char, 8192> entries;
  for (long position = 0;;) {
    const int descriptor = OpenFile(folder, O_RDONLY | O_DIRECTORY);
    const bool is_there = position == 0 || Syscall(SYS_lseek, descriptor, position, SEEK_SET) >= 0;
    const long size =
        is_there ? Syscall(SYS_getdents64, descriptor, entries.data(), entries.size()) : -1;
    CloseFile(descriptor);
    if (size <= 0) return size == 0;
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      if (!visit(std::string_view(entry->d_name))) return false;
      position = entry->d_off;
      at += entry->d_reclen;
    }
  }
}

}  // namespace seep
