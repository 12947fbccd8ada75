// Sorts recordings into runs, and says where each process stands in its run: when it was there, and
// which of its pages are already counted for another.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "report/model/ledger.h"
#include "report/model/profile.h"

namespace seep {

// Returns the last of these moments by that time, or else the first.
template <typename Moment>
const Moment& LastBy(const std::vector<Moment>& all, double seconds) {
  const auto after = std::ranges::upper_bound(all, seconds, {}, &Moment::seconds);
  return after == all.begin() ? *after : after[-1];
}

// Returns the profiles of each run, with its leading process first. Outlines will do.
std::vector<std::vector<Profile>> GroupByRun(std::vector<Profile> profiles);

// Returns the Unix time at which its earliest process started.
double StartOfRun(std::span<const Profile> run);

struct Placement {
  // The ledger of a run has so many steps. A process that starts within the first is there from the
  // start.
  static constexpr int kTimesOfRun = 128;

  double start_seconds = 0;  // since the start of the run
  bool lasts = true;         // to the end of the run, or of the range
  bool has_parent_counted = false;
  // The bytes that another process stands for, from each time on. Those of `mapped` follow the size
  // of their part.
  std::vector<Sharing::Bytes> inherited;
  std::vector<Sharing::Bytes> mapped;
};

// `end_seconds` is the end of the range, if the user has chosen one.
std::vector<Placement> PlaceProcesses(std::span<const Profile> run,
                                      std::optional<double> end_seconds);

// Takes the pages that are counted for other processes out of the ledger, whose times count
// from `from_seconds` in its recording.
void RemoveSharedPages(const Placement& placement, double from_seconds, Ledger& ledger);

}  // namespace seep
