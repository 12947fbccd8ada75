#include "report/write/chart/function_sizes.h"

#include <algorithm>

namespace seep {

std::vector<FunctionSize> SizeFunctions(const Chart& chart) {
  std::vector<FunctionSize> sizes;
  sizes.reserve(chart.functions.size());
  for (uint32_t function = 0; function < chart.functions.size(); ++function)
    sizes.push_back({function});
  std::vector<const Chart::Path*> last_seen(sizes.size());
  for (const Chart::Path& path : chart.paths) {
    const std::span<const uint32_t> callers = chart.CallersIn(path);
    if (!callers.empty()) sizes[callers.back()].flat += path.size;
    for (const uint32_t function : callers) {
      if (std::exchange(last_seen[function], &path) != &path)
        sizes[function].cumulative += path.size;
    }
  }
  return sizes;
}

double WholeOf(const Chart& chart) {
  return std::max({chart.total.before, chart.total.after, 1.0});
}

}  // namespace seep
