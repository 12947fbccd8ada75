// The recordings that one command and its descendants have made.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "report/model/profile.h"

namespace seep {

// The other recordings of the run that lie in the same folder.
std::vector<std::filesystem::path> FindRelatedRecordings(const std::filesystem::path& recording,
                                                         uint64_t run_id);

// Removes those of short-lived processes, which have one only because they gave up privileges.
void RemoveShortLived(const std::vector<std::filesystem::path>& related);

// A shell or the like, whose own memory is not what the user asks about.
bool IsLauncher(const Process& process);

// The one of the launcher's relatives that it was there to start: the program with the largest
// heap.
std::optional<std::filesystem::path> FindLaunched(
    const std::vector<std::filesystem::path>& related);

// Keeps a report on one process from passing for a report on all.
void WarnOfRelatedRecordings(Profile& profile, const std::vector<std::filesystem::path>& related);

// In place of a launcher's recording, gives that of the program it started. Warns of the relatives
// that are not among the `others` in the same report.
Profile ResolveLauncher(Profile profile, const std::vector<std::string>& others = {});

}  // namespace seep
