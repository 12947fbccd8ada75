// A chart added up by function.
#pragma once

#include <vector>

#include "report/write/chart/chart.h"

namespace seep {

struct FunctionSize {
  uint32_t function = 0;
  Chart::Size flat;        // where it calls the allocator itself
  Chart::Size cumulative;  // where it is on the stack, once or more
};

// One for each function of the chart, in that order.
std::vector<FunctionSize> SizeFunctions(const Chart& chart);

// What shares refer to: the total, or in a difference the larger of the two.
double WholeOf(const Chart& chart);

}  // namespace seep
