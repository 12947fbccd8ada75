// The output formats. Each shows the report's chosen view.
#pragma once

#include <ostream>

#include "report/model/difference.h"
#include "report/model/report.h"
#include "report/write/chart.h"

namespace seep {

// Both need the view's sites, unless the text is only the verdict.
void WriteText(const Report& report, std::ostream& out);
void WriteJson(const Report& report, std::ostream& out);

// Needs the history and the titles of the views, and opens on the chosen one.
void WriteHtml(const Report& report, std::ostream& out);

// Needs the live and the allocated view too, as far as the profile has them. Gzipped.
void WritePprof(const Report& report, std::ostream& out);

void WriteText(const Difference& difference, std::ostream& out);
void WriteJson(const Difference& difference, std::ostream& out);
void WriteHtml(const Difference& difference, std::ostream& out);
void WritePprof(const Difference& difference, std::ostream& out);

void WriteCollapsed(const Chart& chart, std::ostream& out);
void WriteTable(const Chart& chart, std::ostream& out);
void WriteFlameGraph(const Chart& chart, std::ostream& out);  // SVG
void WriteCallGraph(const Chart& chart, std::ostream& out);   // dot

}  // namespace seep
