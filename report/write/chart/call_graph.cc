// Writes the heaviest functions and the calls between them in Graphviz's language.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/model/escaping.h"
#include "report/write/chart/chart_writers.h"
#include "report/write/chart/colours.h"
#include "report/write/chart/function_sizes.h"

namespace seep {
namespace {

// Beyond these a graph is neither readable nor quick to lay out.
constexpr size_t kMostNodes = 80;
constexpr size_t kMostEdges = 200;
constexpr double kSmallestShare = 0.005;
constexpr size_t kLongestName = 120;

struct Edge {
  uint32_t caller = 0;
  uint32_t callee = 0;
  Chart::Size size;
  bool is_direct = false;
  const Chart::Path* last_seen = nullptr;
};

// Escapes a label. Graphviz reads "\N" as an escape, and "&lt;" as an entity.
std::string DotEscaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\\' || c == '"') escaped += '\\';
    escaped += c == '&' ? "&amp;" : std::string(1, c);
  }
  return escaped;
}

double Weight(const Chart::Size& size) { return std::abs(size.value()); }

// Chooses the functions to show. Those that allocate come first, or a deep stack would crowd out
// its own leaf.
std::vector<FunctionSize> ChooseNodes(std::vector<FunctionSize> nodes, double whole) {
  const auto weight = [](const FunctionSize& node) {
    return std::max(Weight(node.flat), Weight(node.cumulative));
  };
  double heaviest = 0;
  for (const FunctionSize& node : nodes) heaviest = std::max(heaviest, weight(node));
  const double least = std::max(1.0, kSmallestShare * std::min(whole, heaviest));
  std::erase_if(nodes, [&](const FunctionSize& node) { return weight(node) < least; });
  std::ranges::stable_sort(nodes, std::greater{}, [&](const FunctionSize& node) {
    return std::pair(Weight(node.flat) >= 4 * least, weight(node));
  });
  nodes.resize(std::min(nodes.size(), kMostNodes));
  return nodes;
}

std::vector<Edge> ChooseEdges(const Chart& chart, const std::vector<FunctionSize>& nodes) {
  std::vector<bool> is_shown(chart.functions.size());
  for (const FunctionSize& node : nodes) is_shown[node.function] = true;
  std::map<std::pair<uint32_t, uint32_t>, Edge> all;
  for (const Chart::Path& path : chart.paths) {
    const uint32_t* caller = nullptr;
    for (const uint32_t& callee : chart.CallersIn(path)) {
      if (!is_shown[callee]) continue;
      if (caller != nullptr && *caller != callee) {
        Edge& edge = all.try_emplace({*caller, callee}, Edge{*caller, callee}).first->second;
        if (std::exchange(edge.last_seen, &path) != &path) edge.size += path.size;
        edge.is_direct |= caller + 1 == &callee;
      }
      caller = &callee;
    }
  }
  double least = 1;
  for (const auto& [ends, edge] : all)
    least = std::max(least, kSmallestShare / 5 * Weight(edge.size));
  std::vector<Edge> edges;
  for (const auto& [ends, edge] : all) {
    if (Weight(edge.size) >= least) edges.push_back(edge);
  }
  std::ranges::stable_sort(edges, std::greater{},
                           [](const Edge& edge) { return Weight(edge.size); });
  edges.resize(std::min(edges.size(), kMostEdges));
  return edges;
}

}  // namespace

void WriteCallGraph(const Chart& chart, std::ostream& out) {
  const double whole = WholeOf(chart);
  const std::vector<FunctionSize> all = SizeFunctions(chart);
  const std::vector<FunctionSize> nodes = ChooseNodes(all, whole);
  const auto count = std::ranges::count_if(
      all, [](const FunctionSize& node) { return Weight(node.cumulative) >= 1; });
  out << fmt::format(
      R"(digraph seep {{
graph [fontname="sans-serif" labelloc=t labeljust=l label="{}\l{}\l{}"];
node [fontname="sans-serif" shape=box style="filled,rounded" color="#5d6775"];
edge [fontname="sans-serif" fontsize=10 color="#5d6775"];
)",
      DotEscaped(chart.title), DotEscaped(chart.headline),
      std::cmp_less(nodes.size(), count)
          ? fmt::format("{} of {} functions are shown. A dotted call passes through others.\\l",
                        nodes.size(), count)
          : "");
  const auto figures = [&](const Chart::Size& size) {
    return fmt::format("{} ({:.1f}%)", chart.SizeText(size), 100 * size.value() / whole);
  };
  for (const auto& [function, flat, cumulative] : nodes) {
    const std::string own = Weight(flat) < 1 ? "" : "\\n" + figures(flat) + " itself";
    const std::string with_callees =
        flat.value() == cumulative.value() ? "" : "\\n" + figures(cumulative) + " in all";
    out << fmt::format("f{} [label=\"{}{}{}\" fontsize={:.0f} fillcolor=\"{}\"];\n", function,
                       DotEscaped(Clipped(chart.functions[function].name, kLongestName)), own,
                       with_callees, 10 + 14 * std::sqrt(Weight(flat) / whole),
                       chart.is_difference ? ColourOfChange(cumulative, whole)
                                           : Blend(kGrown, std::sqrt(Weight(flat) / whole)));
  }
  for (const Edge& edge : ChooseEdges(chart, nodes)) {
    out << fmt::format("f{} -> f{} [label=\" {}\" penwidth={:.1f}{}];\n", edge.caller, edge.callee,
                       chart.SizeText(edge.size), 1 + 4 * Weight(edge.size) / whole,
                       edge.is_direct ? "" : " style=dotted");
  }
  out << "}\n";
}

}  // namespace seep
