// Builds the views of a report, each of which gives every stack one amount.
#pragma once

#include "report/model/report.h"
#include "report/model/report_contents.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Returns `wanted`, unless that is empty. By default files and threads are shown only if one is a
// suspect, because they are mostly not resident and would dwarf the rest.
std::vector<Kind> KindsToShow(const Verdict& verdict, const std::vector<Kind>& wanted);

View BuildView(const AttributedProfile& attributed, const Verdict& verdict, ViewKind kind,
               const std::vector<Kind>& kinds, Sites sites);

// Returns a view of all that an event other than memory has counted.
View BuildEventView(const AttributedProfile& attributed, const Verdict& verdict, Event event,
                    Sites sites);

}  // namespace seep
