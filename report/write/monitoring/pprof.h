// Writes a report or a difference as a gzipped pprof profile.
#pragma once

#include <ostream>

#include "report/model/difference.h"
#include "report/model/report.h"

namespace seep {

// The report needs the live and the allocated view too, as far as the profile has them.
void WritePprof(const Report& report, std::ostream& out);

void WritePprof(const Difference& difference, std::ostream& out);

}  // namespace seep
