// Turns the files that `report` and `diff` are given into profiles with names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/console/status_line.h"
#include "report/load/analysis_options.h"
#include "report/read/import/perf_map.h"
#include "report/symbolize/symbolizer.h"

namespace seep {

class ProfileLoader {
 public:
  ProfileLoader(const AnalysisOptions& options, const std::string& perf_map, StatusLine& status);

  // Returns one profile for each process, and at least one. They can be added up. Throws Error.
  std::vector<Profile> Load(const std::vector<std::string>& paths);

 private:
  Symbolizer symbolizer_;
  std::optional<PerfMap> perf_map_;
  StatusLine& status_;
};

}  // namespace seep
