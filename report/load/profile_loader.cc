#include "report/load/profile_loader.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "report/attribute/imported_stacks.h"
#include "report/load/file_detection.h"
#include "report/load/related_recordings.h"
#include "report/model/error.h"

namespace seep {
namespace {

std::pair<bool, double> Coverage(const Profile& profile) {
  return {!profile.snapshot_reason, profile.ticks.empty() ? 0 : profile.ticks.back().seconds};
}

bool AreOneProcess(const Profile& a, const Profile& b) {
  std::error_code absent;
  return IsSameRun(a, b) || std::filesystem::equivalent(a.path, b.path, absent);
}

// A pattern such as *.seep also takes in snapshots and copies, which must not count twice.
std::vector<Profile> KeepOnePerProcess(std::vector<Profile> profiles) {
  std::vector<Profile> kept;
  std::vector<std::pair<std::string, size_t>> left_out;  // each with the index of its twin
  for (Profile& profile : profiles) {
    const auto twin = std::ranges::find_if(
        kept, [&](const Profile& other) { return AreOneProcess(other, profile); });
    if (twin == kept.end()) {
      kept.push_back(std::move(profile));
      continue;
    }
    if (Coverage(profile) > Coverage(*twin)) std::swap(profile, *twin);
    left_out.emplace_back(profile.path, twin - kept.begin());
  }
  for (const auto& [path, twin] : left_out) {
    if (path == kept[twin].path) continue;
    kept[twin].warnings.push_back(
        {"left_out", fmt::format("{} is left out, since it is of the same process as {}. seep diff "
                                 "compares two moments.",
                                 path, kept[twin].path)});
  }
  return kept;
}

void KeepComparable(std::vector<Profile>& profiles) {
  const std::span moments(
      std::stable_partition(profiles.begin(), profiles.end(),
                            [](const Profile& profile) { return !profile.snapshot_reason; }),
      profiles.end());
  if (moments.size() < profiles.size() && !moments.empty()) {
    profiles[0].warnings.push_back(
        {"left_out",
         fmt::format("Files with only one moment of their process are left out: {}{}.",
                     moments[0].path,
                     moments.size() > 1 ? fmt::format(" and {} more", moments.size() - 1) : "")});
    profiles.resize(profiles.size() - moments.size());
  }
  const auto may_be_of_any_process = [](const Profile& profile) {
    return profile.import && profile.snapshot_reason && profile.process.pid == 0 &&
           profile.HasMemory();
  };
  if (std::ranges::count_if(profiles, may_be_of_any_process) > 1) {
    for (Profile& profile : profiles) {
      profile.warnings.push_back(
          {"added_up",
           "These files are added up as if each were of another process. If they are moments of "
           "one, the sum means nothing: compare two with seep diff."});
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

Inputs::Inputs(const AnalysisOptions& options, const std::string& perf_map, Activity& activity)
    : symbolizer_(PlacesOf(options)), activity_(activity) {
  if (!perf_map.empty()) perf_map_.emplace(perf_map);
}

std::vector<Profile> Inputs::Load(const std::vector<std::string>& paths) {
  size_t begun = 0;
  std::vector<Profile> profiles = ReadFiles(paths, [&](const std::string& path) {
    activity_.Show(paths.size() == 1
                       ? "reading " + path
                       : fmt::format("reading {} of {}: {}", ++begun, paths.size(), path));
  });
  for (Profile& profile : profiles) profile = PlaceInFamily(std::move(profile), paths);
  profiles = KeepOnePerProcess(std::move(profiles));
  KeepComparable(profiles);
  for (Profile& profile : profiles) {
    activity_.Show("naming the frames of " + profile.path);
    symbolizer_.Name(profile);
    if (perf_map_) perf_map_->Name(profile);
    if (profile.import) TidyImport(profile);
  }
  return profiles;
}

}  // namespace seep
