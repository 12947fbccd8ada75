// Collects the changes of a recording's series. The file lists them by tick, and the profile by
// series.
#pragma once

#include <protozero/data_view.hpp>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep {

// The changes stay packed until all are counted. The points of each series are then allocated in
// one piece, in order, which makes every later pass over them several times faster.
class ChangeLog {
 public:
  // Adds the changes of one tick. Throws Malformed or Limit.
  void Add(uint32_t tick, protozero::data_view packed, size_t series_count);
  void CopyInto(std::vector<Series>& series) const;

 private:
  std::vector<std::pair<uint32_t, std::string>> ticks_;
  size_t total_ = 0;
  std::vector<uint32_t> counts_;  // by series
};

}  // namespace seep
