// The options that say how frames are named and how a profile is analysed.
#pragma once

#include "report/analyze/analysis.h"
#include "report/symbolize/symbolizer.h"

namespace seep {

struct AnalysisOptions {
  std::vector<std::string> debug_folders;
  std::string sysroot;
  std::vector<std::string> own_prefixes;
  std::vector<std::string> suppression_files;
};

// Reads the files of suppressions. Throws Error.
Criteria ReadCriteria(const AnalysisOptions& options, const Filters& filters = {});

SearchPaths SearchPathsOf(const AnalysisOptions& options);

}  // namespace seep
