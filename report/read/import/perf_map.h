// Names generated code from the map that a JIT writes into /tmp/perf-PID.map.
#pragma once

#include <string>

#include "report/model/profile.h"
#include "report/model/range_index.h"

namespace seep {

class PerfMap {
 public:
  // Throws Error, which names the line.
  explicit PerfMap(const std::string& path);

  // Names the frames that lie in no file. Adds a warning if the map covers none of them.
  void Symbolize(Profile& profile) const;

 private:
  std::string path_;
  std::vector<std::string> names_;
  RangeIndex<size_t> lines_;
};

}  // namespace seep
