#include "report/load/run_gathering.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "interpose/format/retention.h"
#include "report/load/related_recordings.h"
#include "report/model/error.h"
#include "report/read/recording/chunk_file.h"
#include "report/read/recording/recording_reader.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

bool StandsForRun(const Process& process) {
  return process.origin == Process::Origin::kFirst || process.leads_run;
}

fs::path Identity(const fs::path& path) {
  std::error_code absent;
  return fs::weakly_canonical(path, absent);
}

// A script that has not grown has nothing to add to a verdict.
bool IsIdleLauncher(const Profile& profile) {
  const auto header = PeekHeader(profile.path);
  return IsLauncher(profile.process) && header && !format::MayHaveSuspect(header->state);
}

class RunGatherer {
 public:
  RunGatherer(std::vector<Profile>& profiles, Scope scope) : profiles_(profiles), scope_(scope) {}

  void Run() {
    std::map<std::pair<fs::path, uint64_t>, std::vector<size_t>> runs;
    for (size_t at = 0; at < profiles_.size(); ++at) {
      Profile& profile = profiles_[at];
      if (profile.snapshot_reason || profile.process.run_id == 0 || !PeekHeader(profile.path))
        continue;
      if (profiles_.size() == 1) WarnOfEarlierRun(profile);
      named_.insert(Identity(profile.path));
      FollowLauncher(profile);
      runs[{fs::path(profile.path).parent_path(), profile.process.run_id}].push_back(at);
    }
    for (const auto& [key, named] : runs) Gather(named);
  }

 private:
  void WarnOfEarlierRun(Profile& profile) {
    if (const auto earlier = index_.EarlierEvidence(profile.path, profile.process.run_id)) {
      profile.warnings.push_back(
          {"earlier_run",
           fmt::format("An earlier run under this name was killed or has a suspect. Its "
                       "recording is {}.",
                       earlier->string())});
    }
  }

  void FollowLauncher(Profile& profile) {
    if (!IsLauncher(profile.process) || profile.process.origin != Process::Origin::kFirst) return;
    const auto launched = FindLaunched(index_.RelatedTo(profile.path, profile.process.run_id));
    if (!launched) return;
    Profile program = OutlineOf(ReadRecording(*launched).profile);
    program.process.leads_run = true;
    if (profile.children.count > 0) program.children = profile.children;
    program.warnings.push_back(
        {"launcher",
         fmt::format(
             "{} is the recording of {}, which only started this program. This report is on {}.",
             profile.path, profile.process.program, launched->string())});
    named_.insert(Identity(*launched));
    profile = std::move(program);
  }

  std::vector<Profile> ReadOutlines(const std::vector<fs::path>& paths, Profile& leader) const {
    std::vector<Profile> outlines;
    for (const fs::path& path : paths) {
      try {
        outlines.push_back(OutlineOf(ReadRecording(path).profile));
      } catch (const Error& error) {
        if (std::error_code absent; !fs::exists(path, absent)) continue;  // it was short-lived
        leader.warnings.push_back(
            {"unread_process",
             fmt::format("Another process of the run is left out: {}.", error.what())});
      }
    }
    return outlines;
  }

  void Gather(const std::vector<size_t>& named) {
    Profile& leader = profiles_[named[0]];
    std::vector<fs::path> others = index_.RelatedTo(leader.path, leader.process.run_id);
    if (others.empty()) return ExplainLackOfRelatives(leader);
    std::erase_if(others, [this](const fs::path& path) { return named_.contains(Identity(path)); });
    std::set<int> covered;
    bool takes_all = false;
    bool has_children = false;
    for (const size_t at : named) {
      const Profile& profile = profiles_[at];
      covered.insert(profile.process.pid);
      takes_all |= StandsForRun(profile.process);
      // A process that only spawns is not counted as forking.
      has_children |= profile.process.origin != Process::Origin::kForked ||
                      profile.process.began_late ||
                      (!profile.ticks.empty() && profile.ticks.back().forks != 0);
    }
    if (scope_ == Scope::kProcess || !has_children) return WarnOfOtherRecordings(leader, others);

    std::vector<Profile> outlines = ReadOutlines(others, leader);
    std::ranges::stable_sort(outlines, {},
                             [](const Profile& each) { return each.process.start_unix_seconds; });
    std::vector<Profile> added;
    others.clear();
    for (Profile& outline : outlines) {
      const bool is_covered = takes_all || covered.contains(outline.process.parent_pid);
      if (is_covered) covered.insert(outline.process.pid);
      if (IsIdleLauncher(outline)) continue;
      if (is_covered) {
        added.push_back(std::move(outline));
      } else {
        others.emplace_back(outline.path);
      }
    }
    WarnOfOtherRecordings(leader, others);
    std::ranges::move(added, std::back_inserter(profiles_));
  }

  std::vector<Profile>& profiles_;
  Scope scope_;
  RecordingIndex index_;
  std::set<fs::path> named_;
};

}  // namespace

void GatherRuns(std::vector<Profile>& profiles, Scope scope) { RunGatherer(profiles, scope).Run(); }

}  // namespace seep
