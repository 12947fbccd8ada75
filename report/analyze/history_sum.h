// Adds up the histories of any number of processes, in memory that only their distinct stacks
// bound.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "report/analyze/stack_pool.h"
#include "report/model/report.h"

namespace seep {

class HistorySum {
 public:
  explicit HistorySum(size_t most_points) : most_points_(most_points) {}

  void Add(const History& history, const Replica& source, StackPool::Copier& copier);
  History Finish();

 private:
  // Each of these is a change from the one before, so that adding two lists is merging them. The
  // index of its time counts steps of a grid, which gets coarser as the lists get longer.
  using Changes = std::vector<History::Point>;

  uint32_t IndexOf(double seconds) const;
  // Takes the values at the history's times.
  void AddPoints(const Changes& points, const std::vector<uint32_t>& indices, bool lasts,
                 Changes& to);
  void Coarsen();

  size_t most_points_;
  size_t points_ = 0;
  double step_ = 1.0 / 1024;
  double last_seconds_ = -1;
  double end_seconds_ = 0;
  History sum_;  // its tracks have changes for points
  Changes resident_;
  std::map<std::pair<std::string, bool>, uint32_t> sites_;
  std::map<std::tuple<const Stack*, const char*, uint32_t>, size_t> tracks_;
};

}  // namespace seep
