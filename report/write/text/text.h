// Writes a report or a difference as text for a terminal.
#pragma once

#include <ostream>

#include "report/model/difference.h"
#include "report/model/report.h"

namespace seep {

// The report needs its view's sites, unless the text shows only the verdict.
void WriteText(const Report& report, std::ostream& out);

void WriteText(const Difference& difference, std::ostream& out);

}  // namespace seep
