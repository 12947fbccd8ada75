// Keeps the recordings of `seep run` open, so that there is a verdict even if their folder is
// deleted. A process that has lost its file goes on writing to it through these descriptors.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <set>

#include "report/os/descriptor.h"

namespace seep {

class HeldRecordings {
 public:
  // `first` is where the command's own recording is expected.
  HeldRecordings(const std::filesystem::path& first, uint64_t run_id);

  // Call it a few times a second.
  void Poll();
  // Returns whether a process with this pid, in its own namespace, has a recording.
  bool HasRecording(int pid) const { return pids_.contains(pid); }

  // Makes the folder again if it has gone, and writes the recordings that were deleted. Returns
  // whether there were any. Throws Error.
  bool Restore();

 private:
  struct File {
    std::filesystem::path path;
    Descriptor descriptor;
    int pid = 0;
  };

  void Consider(const std::filesystem::path& path);
  static bool IsLost(const File& file);

  std::filesystem::path working_folder_ = std::filesystem::current_path();
  std::filesystem::path first_;
  uint64_t run_id_;
  std::filesystem::file_time_type listed_change_;
  std::map<ino_t, File> files_;
  std::set<int> pids_;
};

}  // namespace seep
