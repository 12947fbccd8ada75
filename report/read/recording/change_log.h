// The changes of a recording's series, which it lists by tick.
#pragma once

#include <protozero/data_view.hpp>
#include <string>
#include <vector>

#include "report/model/profile.h"

namespace seep {

// They stay packed until all are counted. Then the points of one series after another lie next to
// each other in memory, which makes every later pass over them several times faster.
class ChangeLog {
 public:
  // Throws Malformed or Limit.
  void Add(uint32_t tick, protozero::data_view packed, size_t series_count);
  void MoveInto(std::vector<Series>& series);

 private:
  std::vector<std::pair<uint32_t, std::string>> ticks_;
  size_t total_ = 0;
  std::vector<uint32_t> counts_;  // by series
};

}  // namespace seep
