#include "report/load/profile_loader.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "report/attribute/imported_stacks.h"
#include "report/load/file_detection.h"
#include "report/model/error.h"
#include "report/read/recording/recording_reader.h"

namespace seep {
namespace {

std::pair<bool, double> Coverage(const Profile& profile) {
  return {!profile.snapshot_reason, profile.ticks.empty() ? 0 : profile.ticks.back().seconds};
}

bool AreOneProcess(const Profile& a, const Profile& b) {
  std::error_code absent;
  return a.import && b.import ? std::filesystem::equivalent(a.path, b.path, absent)
                              : IsSameRun(a, b);
}

// Keeps the most complete file of each process. A pattern such as *.seep also takes in snapshots
// and copies, which must not count twice.
std::vector<Profile> KeepOnePerProcess(std::vector<Profile> profiles) {
  std::vector<Profile> kept;
  std::vector<std::pair<std::string, size_t>>
      left_out;  // each with the index of the file that is kept
  for (Profile& profile : profiles) {
    const auto duplicate = std::ranges::find_if(
        kept, [&](const Profile& other) { return AreOneProcess(other, profile); });
    if (duplicate == kept.end()) {
      kept.push_back(std::move(profile));
      continue;
    }
    if (Coverage(profile) > Coverage(*duplicate)) std::swap(profile, *duplicate);
    duplicate->process.leads_run |= profile.process.leads_run;
    left_out.emplace_back(profile.path, duplicate - kept.begin());
  }
  for (const auto& [path, duplicate] : left_out) {
    if (path == kept[duplicate].path) continue;
    kept[duplicate].warnings.push_back(
        {"left_out", fmt::format("{} is left out, since it is of the same process as {}. seep diff "
                                 "compares two moments.",
                                 path, kept[duplicate].path)});
  }
  return kept;
}

void KeepComparable(std::vector<Profile>& profiles) {
  const std::span snapshots(
      std::stable_partition(profiles.begin(), profiles.end(),
                            [](const Profile& profile) { return !profile.snapshot_reason; }),
      profiles.end());
  if (snapshots.size() < profiles.size() && !snapshots.empty()) {
    profiles[0].warnings.push_back(
        {"left_out",
         fmt::format(
             "Snapshots cannot be added to recordings, so these are left out: {}{}.",
             snapshots[0].path,
             snapshots.size() > 1 ? fmt::format(" and {} more", snapshots.size() - 1) : "")});
    profiles.resize(profiles.size() - snapshots.size());
  }
  const auto may_be_of_any_process = [](const Profile& profile) {
    return profile.import && profile.snapshot_reason && profile.process.pid == 0 &&
           profile.HasMemory();
  };
  if (std::ranges::count_if(profiles, may_be_of_any_process) > 1) {
    for (Profile& profile : profiles) {
      profile.warnings.push_back(
          {"added_up",
           "These files are added up as if each were of another process. If they are snapshots of "
           "one process, the sum means nothing: compare two with seep diff."});
    }
  }
  for (const Profile& profile : profiles) {
    if (!profile.snapshot_reason &&
        profile.clock().counts_dumps != profiles[0].clock().counts_dumps) {
      throw Error(
          "{} and {} cannot be added up, since the times of only one are known: report on each by "
          "itself",
          profiles[0].path, profile.path);
    }
  }
}

}  // namespace

ProfileLoader::ProfileLoader(const AnalysisOptions& options, const std::string& perf_map,
                             StatusLine& status, std::optional<EventSet> events)
    : symbolizer_(SearchPathsOf(options)), status_(status), events_(events) {
  if (!perf_map.empty()) perf_map_.emplace(perf_map);
}

std::vector<Profile> ProfileLoader::Open(const std::vector<std::string>& paths, Scope scope) {
  size_t begun = 0;
  const auto show = [&](const std::string& path) {
    status_.Show(paths.size() == 1
                     ? "reading " + path
                     : fmt::format("reading {} of {}: {}", ++begun, paths.size(), path));
  };
  std::vector<Profile> profiles = ReadFiles(paths, show, events_);
  GatherRuns(profiles, scope);
  profiles = KeepOnePerProcess(std::move(profiles));
  KeepComparable(profiles);
  return profiles;
}

std::optional<Profile> FillOutline(Profile profile) {
  if (!profile.is_outline) return profile;
  if (std::error_code absent; !std::filesystem::exists(profile.path, absent)) return std::nullopt;
  Profile whole = ReadRecording(profile.path).profile;
  if (!IsSameRun(whole, profile)) return std::nullopt;
  whole.warnings = std::move(profile.warnings);
  whole.blind_spots = std::move(profile.blind_spots);
  whole.children = std::move(profile.children);
  whole.process.leads_run = profile.process.leads_run;
  return whole;
}

std::optional<Profile> ProfileLoader::Complete(Profile profile) {
  status_.Show("judging " + profile.path);
  std::optional<Profile> whole = FillOutline(std::move(profile));
  if (!whole) return std::nullopt;
  symbolizer_.Symbolize(*whole);
  if (perf_map_) perf_map_->Symbolize(*whole);
  if (whole->import) NormalizeImportedStacks(*whole);
  return whole;
}

Profile ProfileLoader::Load(const std::string& path) {
  std::optional<Profile> whole = Complete(std::move(Open({path}, Scope::kProcess)[0]));
  if (!whole) throw Error("{} was deleted or replaced while it was being read: try again", path);
  return std::move(*whole);
}

}  // namespace seep
