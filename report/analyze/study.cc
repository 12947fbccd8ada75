#include "report/analyze/study.h"

#include <algorithm>

#include "report/analyze/history.h"
#include "report/analyze/judge.h"

namespace seep {

Study::Study(Profile profile, const Criteria& criteria)
    : profile_(std::move(profile)),
      subject_(profile_, criteria.own_prefixes),
      verdict_(Judge(subject_)) {
  std::ranges::move(FilterStacks(criteria.filters, subject_),
                    std::back_inserter(verdict_.warnings));
  SiftFindings(subject_, criteria.filters, criteria.suppressions, verdict_);
}

bool Study::HidesAll() const {
  return subject_.Shown(kKindsWithSites).empty() && !subject_.Of(kKindsWithSites).empty();
}

Report Study::MakeReport(const Contents& contents) const {
  Report report{profile_, verdict_, {}, contents.chosen};
  for (const ViewKind kind : contents.views) {
    report.views[kind] = BuildView(subject_, verdict_, kind, contents.kinds, contents.sites);
  }
  if (contents.history_points > 0) {
    report.history = BuildHistory(subject_, verdict_, contents.kinds, contents.history_points);
  }
  return report;
}

}  // namespace seep
