// The table has the columns of `pprof --text`.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/write/chart/chart_writers.h"
#include "report/write/chart/function_sizes.h"

namespace seep {

void WriteTable(const Chart& chart, std::ostream& out) {
  std::vector<FunctionSize> rows = SizeFunctions(chart);
  const auto weight = [](const FunctionSize& row) {
    return std::pair(std::abs(std::round(row.flat.value())),
                     std::abs(std::round(row.cumulative.value())));
  };
  std::erase_if(rows, [&](const FunctionSize& row) { return weight(row) == std::pair(0.0, 0.0); });
  std::ranges::stable_sort(rows, std::greater{}, weight);

  // A size is written without a space, so that each column is one word.
  const auto size = [&](const Chart::Size& each) {
    std::string text = chart.SizeText(each);
    std::erase(text, ' ');
    return text;
  };
  const double percent = WholeOf(chart) / 100;
  out << fmt::format("{}\n{}\n{:>10} {:>7} {:>7} {:>10} {:>7}\n", chart.headline, chart.title,
                     "flat", "flat%", "sum%", "cum", "cum%");
  double sum = 0;
  for (const auto& [function, flat, cumulative] : rows) {
    sum += flat.value();
    out << fmt::format("{:>10} {:>6.2f}% {:>6.2f}% {:>10} {:>6.2f}%  {}\n", size(flat),
                       flat.value() / percent, sum / percent, size(cumulative),
                       cumulative.value() / percent, chart.functions[function].name);
  }
}

}  // namespace seep
