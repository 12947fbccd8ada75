// A process that seep has attached to, with the file that its recording is copied to.
#pragma once

#include <filesystem>
#include <optional>

#include "report/process/attach/attach.h"
#include "report/process/attach/idle_watch.h"
#include "report/process/attach/recording_copier.h"

namespace seep {

// All its functions throw Error.
class AttachedProcess {
 public:
  struct Request {
    format::AttachOptions settings;  // without the path
    std::filesystem::path path;
    bool replaces_earlier = false;  // unless that may be evidence
    std::optional<RecordingCopier::Membership> membership;
  };

  // The target must have passed CheckAttachable().
  AttachedProcess(const Target& target, LiveProcess process, const Request& request);
  AttachedProcess(const AttachedProcess&) = delete;
  AttachedProcess& operator=(const AttachedProcess&) = delete;

  const Target& target() const { return target_; }
  const LiveProcess& process() const { return process_; }
  LiveRecording& recording() { return attachment_.recording; }
  RecordingCopier& copier() { return copier_.value(); }
  const std::string& method() const { return attachment_.method; }
  // Returns where a recording that was in the way has been kept, if anywhere.
  const std::filesystem::path& earlier() const { return earlier_; }

  // Copies what is new, and returns whether the recording goes on.
  bool Poll();
  // Returns the recording, which must have ended, with names. The file has no trailer yet.
  Profile End(Symbolizer& symbolizer, const std::vector<std::string>& debug_folders);

 private:
  Target target_;
  LiveProcess process_;
  Attachment attachment_;
  IdleWatch watch_;
  std::filesystem::path earlier_;
  std::optional<RecordingCopier> copier_;
};

// Ends the recording, with a warning if the process does not respond.
void Detach(const Target& target, LiveRecording& recording);

}  // namespace seep
