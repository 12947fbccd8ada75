#include "report/load/related_recordings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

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

std::vector<fs::path> FindRelatedRecordings(const fs::path& recording, uint64_t run_id) {
  std::vector<fs::path> related;
  const fs::path folder = recording.parent_path();
  const std::string own_start = FirstChunkHeader(recording);
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, unreadable)) {
    if (entry.path().extension() != ".seep" || entry.path().filename() == recording.filename()) {
      continue;
    }
    const auto header = PeekHeader(entry.path());
    const bool is_related =
        header && header->run_id == run_id && FirstChunkHeader(entry.path()) != own_start;
    if (is_related) related.push_back(folder / entry.path().filename());
  }
  std::ranges::sort(related);
  return related;
}

void RemoveShortLived(const std::vector<fs::path>& related) {
  for (const fs::path& path : related) {
    if (PeekHeader(path).value().state != 0) continue;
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

void WarnOfRelatedRecordings(Profile& profile, const std::vector<fs::path>& related) {
  if (!related.empty()) {
    std::vector<std::string> names;
    for (const fs::path& path : related) {
      if (names.size() < kMostNamed) names.push_back(path.string());
    }
    profile.warnings.push_back(
        {"other_processes",
         fmt::format(
             "This covers one program in one process. The same run has other recordings: {}{}",
             fmt::join(names, ", "),
             related.size() > kMostNamed ? fmt::format(" and {} more", related.size() - kMostNamed)
                                         : "")});
    return;
  }
  if (profile.ticks.empty() || !profile.blind_spots.empty() || profile.process.began_late) return;
  const Tick& last = profile.ticks.back();
  // Shells use vfork too, which is not counted.
  const bool is_launcher = IsLauncher(profile.process) && PeakBound(profile) < (1 << 20);
  if (is_launcher && last.seconds >= 1) {
    profile.blind_spots.push_back(
        fmt::format("This is the recording of {}, which only started other programs, and none of "
                    "those has one. They ran for less than a second, or hardly allocated, or were "
                    "static or setuid, or lost LD_PRELOAD.",
                    profile.process.program));
  } else if (last.forks > 0 && last.seconds < 1) {
    profile.warnings.push_back(
        {"other_processes",
         "It started other processes. One that keeps running, such as a daemon, gets a recording "
         "of its own beside this one after a second."});
  }
}

Profile ResolveLauncher(Profile profile, const std::vector<std::string>& others) {
  const std::string path = profile.path;
  if (profile.snapshot_reason || profile.process.run_id == 0 || !PeekHeader(path)) return profile;
  std::vector<fs::path> related = FindRelatedRecordings(path, profile.process.run_id);
  const bool is_first_launcher =
      IsLauncher(profile.process) && profile.process.origin == Process::Origin::kFirst;
  if (const auto launched = is_first_launcher ? FindLaunched(related) : std::nullopt) {
    const std::string launcher = profile.process.program;
    profile = ReadRecording(*launched).profile;
    profile.warnings.push_back(
        {"launcher",
         fmt::format(
             "{} is the recording of {}, which only started this program. This report is on {}.",
             path, launcher, launched->string())});
    std::erase(related, *launched);
  }
  const size_t covered = std::erase_if(related, [&](const fs::path& relative) {
    return std::ranges::any_of(others, [&](const std::string& other) {
      std::error_code absent;
      return fs::equivalent(relative, other, absent);
    });
  });
  if (covered == 0 || !related.empty()) WarnOfRelatedRecordings(profile, related);
  return profile;
}

}  // namespace seep
