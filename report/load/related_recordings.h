// Finds the recordings that one command and its descendants have made, and picks the one that the
// user means.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "interpose/format/records.h"
#include "report/model/profile.h"

namespace seep {

// Knows the headers of the recordings in each folder, which it lists once.
class RecordingIndex {
 public:
  // Returns the other recordings of the run that lie in the same folder.
  std::vector<std::filesystem::path> RelatedTo(const std::filesystem::path& recording,
                                               uint64_t run_id);

  // Returns the most useful recording that had this one's name before a restart, if it ended in a
  // kill or has a suspect.
  std::optional<std::filesystem::path> EarlierEvidence(const std::filesystem::path& recording,
                                                       uint64_t run_id);

 private:
  struct Entry {
    std::filesystem::path path;
    format::FileHeader header;
  };

  const std::vector<Entry>& Beside(const std::filesystem::path& recording);

  std::map<std::filesystem::path, std::vector<Entry>> folders_;
};

// Removes the recordings of short-lived processes, which have one only because they gave up
// privileges.
void RemoveShortLived(const std::vector<std::filesystem::path>& related);

// Returns whether the process is a shell or the like, whose own memory is not what the user asks
// about.
bool IsLauncher(const Process& process);

// Returns the recording of the program that a launcher was there to start, which is the one with
// the largest heap.
std::optional<std::filesystem::path> FindLaunched(
    const std::vector<std::filesystem::path>& related);

// Adds a warning that keeps a report from passing for one on these recordings too.
void WarnOfOtherRecordings(Profile& profile, const std::vector<std::filesystem::path>& others);

// For the only recording of a run, says what has become of the processes that it started.
void ExplainLackOfRelatives(Profile& profile);

}  // namespace seep
