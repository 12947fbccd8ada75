// Turns the files that `report` and `diff` are given into profiles with names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/console/status_line.h"
#include "report/load/analysis_options.h"
#include "report/load/run_gathering.h"
#include "report/read/import/perf_map.h"
#include "report/symbolize/symbolizer.h"

namespace seep {

class ProfileLoader {
 public:
  ProfileLoader(const AnalysisOptions& options, const std::string& perf_map, StatusLine& status,
                std::optional<EventSet> events = {});

  // Returns one profile for each process, and at least one. They can be added up. They have no
  // names yet, and may be outlines. Throws Error, as do the others.
  std::vector<Profile> Open(const std::vector<std::string>& paths, Scope scope);

  // Returns the whole profile with names, or nothing if its file has been deleted or replaced.
  std::optional<Profile> Complete(Profile profile);

  // Returns the whole profile of one file's process.
  Profile Load(const std::string& path);

 private:
  Symbolizer symbolizer_;
  std::optional<PerfMap> perf_map_;
  StatusLine& status_;
  std::optional<EventSet> events_;  // that the user has asked for
};

// Reads the rest of an outline, without names. It returns nothing as Complete() does.
std::optional<Profile> FillOutline(Profile profile);

}  // namespace seep
