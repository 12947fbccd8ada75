// Finds the related recordings that one command and its descendants have made, and picks the one
// that the user means.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "report/model/profile.h"

namespace seep {

// Returns the other recordings of the run that lie in the same folder.
std::vector<std::filesystem::path> FindRelatedRecordings(const std::filesystem::path& recording,
                                                         uint64_t run_id);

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

// Adds a warning that keeps a report on one process from passing for a report on all of the run.
void WarnOfRelatedRecordings(Profile& profile, const std::vector<std::filesystem::path>& related);

// Returns the profile, or in place of a launcher's that of the program it started. It warns of the
// related recordings that are not among the `others` in the same report.
Profile ResolveLauncher(Profile profile, const std::vector<std::string>& others = {});

}  // namespace seep
