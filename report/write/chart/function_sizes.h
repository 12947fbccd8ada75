// Adds up a chart by function.
#pragma once

#include <vector>

#include "report/write/chart/chart.h"

namespace seep {

struct FunctionSize {
  uint32_t function = 0;
  Chart::Size flat;        // where it calls the allocator itself
  Chart::Size cumulative;  // where it is on the stack, once or more
};

// Returns one size for each function of the chart, in the chart's order.
std::vector<FunctionSize> SizeFunctions(const Chart& chart);

// Returns the whole that shares refer to. It is the total, or in a difference the larger of the two
// totals.
double WholeOf(const Chart& chart);

}  // namespace seep
