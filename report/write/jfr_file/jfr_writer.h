// Writes a report's history as a JFR file. A recording has totals over time, and no single events.
// So the events are made up to give those totals at each of its moments.
#pragma once

#include <ostream>

#include "report/model/report.h"

namespace seep {

void WriteJfr(const Report& report, std::ostream& out);

}  // namespace seep
