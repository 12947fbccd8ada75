#include "report/load/analysis_options.h"

#include "report/read/suppressions_reader.h"

namespace seep {

Criteria ReadCriteria(const AnalysisOptions& options, const Filters& filters) {
  Criteria criteria{options.own_prefixes, filters};
  for (const std::string& path : options.suppression_files) {
    std::ranges::move(ReadSuppressions(path), std::back_inserter(criteria.suppressions));
  }
  return criteria;
}

SearchPaths SearchPathsOf(const AnalysisOptions& options) {
  return {options.debug_folders, options.sysroot};
}

}  // namespace seep
