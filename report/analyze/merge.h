// Adds up the reports on several processes. Each keeps its own verdict: a leak in one must not
// drown in the noise of the others.
#pragma once

#include <vector>

#include "report/model/report.h"

namespace seep {

// The reports must have the same contents. Sites match by their function. Times count from the
// start of each recording, and a recording that has ended stays at its last values.
Report MergeReports(std::vector<Report> reports);

}  // namespace seep
