// Writes a flame graph as an SVG picture with no script, so that it shows wherever an image can be
// pasted.
#include <fmt/core.h>

#include <algorithm>

#include "report/model/escaping.h"
#include "report/write/chart/chart_writers.h"
#include "report/write/chart/colours.h"

namespace seep {
namespace {

constexpr double kWidth = 1200;
constexpr double kMargin = 12;
constexpr double kTop = 58;
constexpr double kRowHeight = 18;
constexpr double kNarrowest = 0.5;
constexpr double kCharacterWidth = 7.25;

std::string XmlEscaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  }
  return escaped;
}

// Returns the larger of the path's two sizes, so that a stack that has vanished stays visible.
double BreadthOf(const Chart::Path& path) { return std::max(path.size.before, path.size.after); }

class Painter {
 public:
  explicit Painter(const Chart& chart) : chart_(chart) {
    for (const Chart::Path& path : chart.paths) whole_ += BreadthOf(path);
  }

  void Write(std::ostream& out) {
    if (whole_ > 0) Paint(chart_.paths, 0, kMargin);
    const double height = kTop + static_cast<double>(rows_) * kRowHeight + kMargin;
    out << fmt::format(
        R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="monospace" font-size="12" fill="#1b2028">
<rect width="100%" height="100%" fill="#fff"/>
<text x="{2}" y="24" font-family="sans-serif" font-size="16" font-weight="bold">{3}</text>
<text x="{2}" y="44" font-family="sans-serif" fill="#5d6775">{4}</text>
{5}</svg>
)",
        kWidth, height, kMargin, XmlEscaped(chart_.title), XmlEscaped(chart_.headline), boxes_);
  }

 private:
  // Paints one box and those below it, and returns its width. The paths share their first `depth`
  // functions, the last of which is the box.
  double Paint(std::span<const Chart::Path> paths, size_t depth, double x) {
    Chart::Size size;
    double breadth = 0;
    for (const Chart::Path& path : paths) {
      size += path.size;
      breadth += BreadthOf(path);
    }
    const double width = (kWidth - 2 * kMargin) * breadth / whole_;
    if (width < kNarrowest) return width;
    AddBox(depth == 0 ? nullptr : &chart_.functions[paths[0].functions[depth - 1]], size, breadth,
           depth, x, width);
    if (paths[0].functions.size() == depth) paths = paths.subspan(1);
    while (!paths.empty()) {
      const auto end = std::ranges::upper_bound(
          paths, paths[0].functions[depth], {},
          [depth](const Chart::Path& path) { return path.functions[depth]; });
      x += Paint({paths.begin(), end}, depth + 1, x);
      paths = {end, paths.end()};
    }
    return width;
  }

  void AddBox(const Chart::Function* function, const Chart::Size& size, double breadth, size_t row,
              double x, double width) {
    rows_ = std::max(rows_, row + 1);
    const std::string name = function != nullptr ? function->name : "all";
    const std::string figures =
        chart_.is_difference
            ? fmt::format("{} to {}", FormatValue(size.before, InfoOf(chart_.event).unit),
                          FormatValue(size.after, InfoOf(chart_.event).unit))
            : fmt::format("{}, {:.2f}%", chart_.SizeText(size), 100 * breadth / whole_);
    const std::string colour = chart_.is_difference  ? ColourOfChange(size, breadth)
                               : function != nullptr ? ColourOfKind(*function->frame)
                                                     : Blend(kNeutral, 0);
    const double y = kTop + static_cast<double>(row) * kRowHeight;
    boxes_ += fmt::format(
        R"svg(<g><title>{} ({})</title><rect x="{:.1f}" y="{}" width="{:.1f}" height="{}" rx="2" fill="{}"/>)svg",
        XmlEscaped(name), figures, x, y, std::max(width - 1, kNarrowest), kRowHeight - 1, colour);
    const auto room = static_cast<size_t>(std::max(0.0, width - 8) / kCharacterWidth);
    if (room >= 3) {
      boxes_ += fmt::format(R"(<text x="{:.1f}" y="{}">{}</text>)", x + 4, y + 13,
                            XmlEscaped(Clipped(name, room)));
    }
    boxes_ += "</g>\n";
  }

  const Chart& chart_;
  double whole_ = 0;
  size_t rows_ = 0;
  std::string boxes_;
};

}  // namespace

void WriteFlameGraph(const Chart& chart, std::ostream& out) { Painter(chart).Write(out); }

}  // namespace seep
