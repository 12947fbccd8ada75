// Writes a report or a difference as JSON. docs/reference.md has the schema.
#pragma once

#include <ostream>

#include "report/model/difference.h"
#include "report/model/report.h"

namespace seep {

// The report needs its view's sites.
void WriteJson(const Report& report, std::ostream& out);

void WriteJson(const Difference& difference, std::ostream& out);

}  // namespace seep
