#include <algorithm>
#include <cmath>

#include "report/write/chart/chart_writers.h"

namespace seep {

void WriteCollapsed(const Chart& chart, std::ostream& out) {
  std::vector<std::string> names;
  for (const Chart::Function& function : chart.functions) {
    std::ranges::replace(names.emplace_back(function.name), ';', '|');  // the format has no escapes
  }
  std::string line;
  for (const auto& [functions, size] : chart.paths) {
    line.clear();
    for (const uint32_t function : functions)
      line.append(line.empty() ? "" : ";").append(names[function]);
    out << line << ' ';
    if (chart.is_difference) out << std::llround(size.before) << ' ';
    out << std::llround(size.after / chart.size_per_sample) << '\n';
  }
}

}  // namespace seep
