// Copies an attached process's recording into a file as it grows.
#pragma once

#include <filesystem>

#include "report/process/attach/live_process.h"
#include "report/process/attach/live_recording.h"

namespace seep {

// All its functions throw Error.
class RecordingCopier {
 public:
  RecordingCopier(const LiveRecording& source, const LiveProcess& process,
                  std::filesystem::path path);

  void CatchUp();

  // Adds the trailer with the names, and returns the whole profile. The source must have ended.
  Profile Complete(const std::vector<std::string>& debug_folders);

  // Adds an inspection to the completed file.
  void Add(const Inspection& inspection);

 private:
  void Begin();

  const LiveRecording& source_;
  const LiveProcess& process_;
  std::filesystem::path path_;
  Descriptor file_;
  off_t copied_ = 0;
  int replacements_ = 0;
};

}  // namespace seep
