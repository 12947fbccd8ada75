// The formats that show a chart, which is nothing but stacks and their sizes.
#pragma once

#include <ostream>

#include "report/write/chart/chart.h"

namespace seep {

// Writes one line for each stack, as the FlameGraph scripts read them.
void WriteCollapsed(const Chart& chart, std::ostream& out);

// Writes the flat and the cumulative size of each function.
void WriteTable(const Chart& chart, std::ostream& out);

// Writes a flame graph as SVG.
void WriteFlameGraph(const Chart& chart, std::ostream& out);

// Writes a call graph in Graphviz's language.
void WriteCallGraph(const Chart& chart, std::ostream& out);

}  // namespace seep
