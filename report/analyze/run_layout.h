// Sorts recordings into runs, and says where each process stands in its run: when it was there, and
// which of its pages are already counted for another.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "report/model/ledger.h"
#include "report/model/profile.h"

namespace seep {

// Returns the profiles of each run, with its leading process first. Outlines will do.
std::vector<std::vector<Profile>> GroupByRun(std::vector<Profile> profiles);

struct Placement {
  double start_seconds = 0;  // since the start of the run
  bool lasts = true;         // to the end of the run, or of the range
  bool has_parent_counted = false;
  // The bytes that another process stands for. Those of `mapped` follow the size of their part.
  std::array<double, Census::kHolderCount> inherited{};
  std::array<double, Census::kHolderCount> mapped{};
};

// `end_seconds` is the end of the range, if the user has chosen one.
std::vector<Placement> PlaceProcesses(std::span<const Profile> run,
                                      std::optional<double> end_seconds);

// Takes the pages that are counted for other processes out of the ledger.
void RemoveSharedPages(const Placement& placement, Ledger& ledger);

}  // namespace seep
