#include "report/load/related_recordings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "interpose/format/retention.h"
#include "report/model/error.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_reader.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

constexpr auto kLaunchers = std::to_array<std::string_view>(
    {"sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "timeout", "time", "flock", "xargs", "su",
     "runuser", "tini", "dumb-init", "env", "nohup"});
constexpr size_t kMostNamed = 5;

double PeakBound(const Profile& profile) {
  double bytes = 0;
  for (const Series& series : profile.series) {
    if (series.resource == Resource::kMalloc) bytes += series.PeakValue();
  }
  return bytes;
}

}  // namespace

const std::vector<RecordingIndex::Entry>& RecordingIndex::Beside(const fs::path& recording) {
  const fs::path folder = recording.parent_path();
  const auto [known, added] = folders_.try_emplace(folder);
  if (!added) return known->second;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    const auto header =
        entry.path().extension() == format::kExtension ? PeekHeader(entry.path()) : std::nullopt;
    if (header) known->second.push_back({folder / entry.path().filename(), *header});
  }
  std::ranges::sort(known->second, {}, &Entry::path);
  return known->second;
}

std::vector<fs::path> RecordingIndex::RelatedTo(const fs::path& recording, uint64_t run_id) {
  std::vector<fs::path> related;
  const std::string own_start = FirstChunkHeader(recording);
  for (const auto& [path, header] : Beside(recording)) {
    if (header.run_id == run_id && path.filename() != recording.filename() &&
        FirstChunkHeader(path) != own_start) {
      related.push_back(path);
    }
  }
  return related;
}

std::optional<fs::path> RecordingIndex::EarlierEvidence(const fs::path& recording,
                                                        uint64_t run_id) {
  const std::string name = recording.filename();
  std::optional<std::tuple<uint32_t, fs::file_time_type, fs::path>> best;
  for (const auto& [path, header] : Beside(recording)) {
    const std::string other = path.filename();
    // Earlier formats do not say whether they ended in a kill.
    if (other == name || format::FirstStem(other) != format::WithoutExtension(name) ||
        header.run_id == run_id || header.version < 4 || !format::IsEvidence(header.state)) {
      continue;
    }
    std::error_code gone;
    best =
        std::max(best, {{format::Usefulness(header.state), fs::last_write_time(path, gone), path}});
  }
  return best ? std::optional(std::get<fs::path>(*best)) : std::nullopt;
}

void RemoveShortLived(const std::vector<fs::path>& related) {
  for (const fs::path& path : related) {
    const auto header = PeekHeader(path);
    if (!header || (header->state & format::kEstablished) != 0) continue;
    const Profile profile = ReadRecording(path).profile;
    const bool is_short = profile.ticks.empty() || profile.ticks.back().seconds < 1;
    std::error_code kept;
    if (is_short && profile.process.ending != Process::Ending::kStillRunning) {
      fs::remove(path, kept);
    }
  }
}

bool IsLauncher(const Process& process) {
  return std::ranges::count(kLaunchers, process.program) > 0;
}

std::optional<fs::path> FindLaunched(const std::vector<fs::path>& related) {
  std::optional<fs::path> launched;
  double largest = -1;
  for (const fs::path& path : related) {
    try {
      const Profile profile = ReadRecording(path).profile;
      if (profile.process.origin != Process::Origin::kExecuted || IsLauncher(profile.process)) {
        continue;
      }
      const double bytes = PeakBound(profile);
      if (bytes > largest) launched = path;
      largest = std::max(largest, bytes);
    } catch (const Error&) {
      continue;  // it is still named in the warning, and says what is wrong when it is opened
    }
  }
  return launched;
}

void WarnOfOtherRecordings(Profile& profile, const std::vector<fs::path>& others) {
  if (others.empty()) return;
  std::vector<std::string> names;
  for (const fs::path& path : others) {
    if (names.size() < kMostNamed) names.push_back(path.string());
  }
  profile.warnings.push_back(
      {"other_processes",
       fmt::format("This covers only a part of its run, which has other recordings: {}{}",
                   fmt::join(names, ", "),
                   others.size() > kMostNamed
                       ? fmt::format(" and {} more", others.size() - kMostNamed)
                       : "")});
}

void ExplainLackOfRelatives(Profile& profile) {
  if (profile.ticks.empty() || !profile.blind_spots.empty() || profile.process.began_late) return;
  const Tick& last = profile.ticks.back();
  // Shells use vfork too, which is not counted.
  const bool is_launcher = IsLauncher(profile.process) && PeakBound(profile) < (1 << 20);
  if (is_launcher && last.seconds >= 1) {
    profile.blind_spots.push_back(
        fmt::format("This is the recording of {}, which only started other programs, and none of "
                    "those has a recording. They ran for less than a second, or hardly allocated, "
                    "or were static or setuid, or lost LD_PRELOAD.",
                    profile.process.program));
  } else if (last.forks > 0 && last.seconds < 1) {
    profile.warnings.push_back(
        {"other_processes",
         "It started other processes. One that keeps running, such as a daemon, gets a recording "
         "of its own beside this one after a second."});
  }
}

}  // namespace seep
