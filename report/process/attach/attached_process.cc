#include "report/process/attach/attached_process.h"

#include <fmt/core.h>

#include "report/console/messages.h"
#include "report/save/retention.h"

namespace seep {
namespace {

Attachment AttachInto(const Target& target, format::AttachOptions settings,
                      const std::filesystem::path& path) {
  const std::string absolute = std::filesystem::absolute(path);
  settings.copy_path = absolute;
  return Attach(target, settings);
}

}  // namespace

AttachedProcess::AttachedProcess(const Target& target, LiveProcess process, const Request& request)
    : target_(target),
      process_(std::move(process)),
      attachment_(AttachInto(target, request.settings, request.path)),
      watch_(target) {
  if (request.replaces_earlier ? MayBeEvidence(request.path)
                               : std::filesystem::exists(request.path))
    earlier_ = KeepAsPrevious(request.path);
  copier_.emplace(attachment_.recording, process_, request.path, request.membership);
}

bool AttachedProcess::Poll() {
  const bool goes_on = recording().IsBeingWritten();
  copier().CatchUp();
  if (goes_on) watch_.Poll();
  return goes_on;
}

Profile AttachedProcess::End(Symbolizer& symbolizer,
                             const std::vector<std::string>& debug_folders) {
  Profile profile = copier().End();
  symbolizer.SetPaths(process_.PathsFor(debug_folders));
  symbolizer.Symbolize(profile);
  if (target_.HasLibrary(format::kLibraryName)) {
    profile.process.title = target_.Title();
  } else if (!target_.MappedFiles().empty()) {
    profile.warnings.push_back(
        {"detached", "The recording ended because the process executed another program."});
  }
  return profile;
}

void Detach(const Target& target, LiveRecording& recording) {
  if (!recording.Detach()) {
    PrintMessage(
        fmt::format("warning: {} does not respond. seep will leave it as soon as it runs again.",
                    target.Describe()));
  }
}

}  // namespace seep
