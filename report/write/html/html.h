// Writes a report or a difference as one self-contained page.
#pragma once

#include <ostream>

#include "report/model/difference.h"
#include "report/model/report.h"

namespace seep {

// The report needs its history and the titles of its views. The page opens on the chosen view.
void WriteHtml(const Report& report, std::ostream& out);

void WriteHtml(const Difference& difference, std::ostream& out);

}  // namespace seep
