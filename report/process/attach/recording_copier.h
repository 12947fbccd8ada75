// Copies an attached process's recording into a file as it grows.
#pragma once

#include <filesystem>

#include "report/process/attach/live_process.h"
#include "report/process/attach/live_recording.h"

namespace seep {

// All its functions throw Error.
class RecordingCopier {
 public:
  // Makes the copy part of the run of another process that is attached to.
  struct Membership {
    uint64_t run_id = 0;
    Process::Origin origin = Process::Origin::kFirst;
  };

  RecordingCopier(const LiveRecording& source, const LiveProcess& process,
                  std::filesystem::path path, std::optional<Membership> membership);

  void CatchUp();

  // Returns the whole profile, without names. The source must have ended.
  Profile End();
  // Adds the trailer, with the names that the profile has been given.
  void AddTrailer(const Profile& profile);

  // Adds an inspection to the completed file.
  void Add(const Inspection& inspection);

 private:
  std::string Header() const;
  void Begin();

  const LiveRecording& source_;
  const LiveProcess& process_;
  std::filesystem::path path_;
  std::optional<Membership> membership_;
  Descriptor file_;
  off_t copied_ = 0;
  int replacements_ = 0;
};

}  // namespace seep
