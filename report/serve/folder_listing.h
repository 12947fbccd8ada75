// Lists the recordings in the folder of `seep serve`. It follows no link out of the folder.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "report/os/descriptor.h"

namespace seep {

struct ListedFile {
  std::string name;
  bool is_running = false;
  uint32_t usefulness = 0;
  std::tuple<time_t, long, off_t, ino_t> version;

  off_t size() const { return std::get<2>(version); }
  // A kill changes what a recording says, but not its file.
  bool IsAsIn(const ListedFile& other) const {
    return version == other.version && is_running == other.is_running;
  }
};

struct FolderListing {
  std::vector<ListedFile> files;  // the running ones, and then the most useful, newest first
  std::vector<std::pair<std::string, std::string>> unreadable;  // name and cause
};

// Throws Error if the folder cannot be read.
FolderListing ListRecordings(const std::string& folder);

// Throws Error unless it is still a regular file that can be read.
Descriptor OpenListed(const std::string& folder, const std::string& name);

}  // namespace seep
