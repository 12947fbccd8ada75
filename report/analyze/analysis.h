// The analysis of one process. It makes the verdict once, and then reports with any contents.
#pragma once

#include <string>
#include <vector>

#include "report/model/report.h"
#include "report/model/report_contents.h"
#include "report/model/suppression.h"
#include "report/sites/stack_filter.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// The user's choices that affect the verdict.
struct Criteria {
  std::vector<std::string> own_prefixes;
  Filters filters;
  std::vector<Suppression> suppressions;
};

// The reports of an analysis point into it.
class Analysis {
 public:
  // Whether what a forked process has inherited is shown, or left to its parent.
  enum class Inherited { kShown, kLeftOut };

  // Makes the verdict. The profile must have been symbolized.
  Analysis(Profile profile, const Criteria& criteria, Inherited inherited = Inherited::kShown);

  const Profile& profile() const { return profile_; }
  const Verdict& verdict() const { return verdict_; }
  // Returns whether the filters have left no stack.
  bool HidesAll() const;
  Report MakeReport(const ReportContents& contents = {}) const;

 private:
  Report MakeEventReport(Event event, size_t history_points) const;

  Profile profile_;
  AttributedProfile attributed_;
  Verdict verdict_;
};

}  // namespace seep
