#pragma once

#include "report/model/report.h"
#include "report/model/report_contents.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// `wanted`, unless that is empty. Files and threads are then left out unless one is a suspect: they
// are mostly not resident, and would dwarf the rest.
std::vector<Kind> KindsToShow(const Verdict& verdict, const std::vector<Kind>& wanted);

View BuildView(const AttributedProfile& attributed, const Verdict& verdict, ViewKind kind,
               const std::vector<Kind>& kinds, Sites sites);

// All that an event other than memory has counted.
View BuildEventView(const AttributedProfile& attributed, const Verdict& verdict, Event event,
                    Sites sites);

}  // namespace seep
