#include "report/commands/recording_source.h"

#include "report/commands/process_inspection.h"
#include "report/console/status_line.h"
#include "report/load/profile_loader.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_reader.h"

namespace seep {
namespace {

// Returns whether the name is meant as a file. It is not enough that the file exists, since a
// program's own file is often in the current folder.
bool NamesFile(const std::string& name) {
  return PeekHeader(name) || name.ends_with(".seep") || name.find('/') != std::string::npos;
}

// Finds the process, or its child if it is `seep run`, whose pid is the only one that a shell
// knows.
Target FindRecorded(const std::string& name, bool takes_root) {
  Target target = FindTarget(name, takes_root);
  const std::string children = target.Read(fmt::format("task/{}/children", target.pid()));
  if (target.Name() == "seep" && !children.empty())
    return FindTarget(children.substr(0, children.find(' ')));
  return target;
}

}  // namespace

RecordingSource::RecordingSource(const std::string& name, const AnalysisOptions& options,
                                 bool takes_root)
    : name_(name), symbolizer_(SearchPathsOf(options)) {
  if (NamesFile(name)) return;
  const Target& target = target_.emplace(FindRecorded(name, takes_root));
  target.CheckAccess();
  recording_ = LiveRecording::Find(target);
  if (!recording_) {
    // A forked child may have been idle since before it was old enough for a file.
    LiveRecording::Nudge(target, Injection::Kind::kNudge);
    recording_ = LiveRecording::Find(target);
  }
  if (!recording_) {
    throw Error(
        "{0} is not being recorded now. Give the file of an earlier recording, start a new one "
        "with seep attach {1} --background, or run it under seep",
        target.Describe(), target.pid());
  }
  symbolizer_ = process_.emplace(target).MakeSymbolizer(options.debug_folders);
}

void RecordingSource::KeepCurrent() {
  if (!target_ || !recording_ || !recording_->is_self_paced()) return;
  if (watch_) return watch_->Poll();
  recording_->BringUpToDate();
  const Profile profile = Read();
  watch_.emplace(*target_, std::chrono::duration<double>(
                               profile.ticks.empty() ? 0 : profile.ticks.back().seconds));
}

void RecordingSource::InspectHolders(Profile& profile, const AnalysisOptions& options) const {
  StatusLine status;
  profile.holder_inspection = InspectProcess(
      target_.value(), {.paths = process_.value().PathsFor(options.debug_folders),
                        .samples = profile.live_samples,
                        .follows_all_references = true,
                        .show_progress = [&](const std::string& step) { status.Show(step); }});
}

Profile RecordingSource::Read() {
  if (recording_) recording_->IsBeingWritten();
  if (process_) return process_->Read(recording_.value());
  std::vector<Profile> profiles;
  profiles.push_back(ReadRecording(name_).profile);
  GatherRuns(profiles, Scope::kProcess);
  std::optional<Profile> whole = FillOutline(std::move(profiles[0]));
  if (!whole) throw Error("{} was deleted or replaced while it was being read: try again", name_);
  return std::move(*whole);
}

}  // namespace seep
