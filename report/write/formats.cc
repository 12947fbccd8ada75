#include "report/write/formats.h"

#include <cctype>
#include <sstream>

#include "report/model/error.h"
#include "report/write/chart/chart.h"
#include "report/write/chart/chart_writers.h"
#include "report/write/chart/graphviz.h"
#include "report/write/html/html.h"
#include "report/write/jfr_file/jfr_writer.h"
#include "report/write/json/json.h"
#include "report/write/monitoring/pprof.h"
#include "report/write/text/text.h"

namespace seep {
namespace {

using enum Format;

// A browser decodes this many points in well under a second. A page with more gets fewer times.
constexpr size_t kMostPagePoints = 3'000'000;

// What a format shows, and so what a report must hold for it.
enum Trait : unsigned {
  kWarnings = 1 << 0,
  kSites = 1 << 1,
  kAllEvents = 1 << 2,
  kAllViews = 1 << 3,
  kHeapViews = 1 << 4,  // the live and the allocated view
  kHistory = 1 << 5,
  kBinary = 1 << 6,
};

struct Writer {
  void (*report)(const Report&, std::ostream&);
  void (*difference)(const Difference&, std::ostream&);
};

template <void (*kWrite)(const Chart&, std::ostream&)>
constexpr Writer kChartWriter = {
    [](const Report& report, std::ostream& out) { kWrite(Chart(report), out); },
    [](const Difference& difference, std::ostream& out) { kWrite(Chart(difference), out); }};

void DrawCallGraph(const Chart& chart, const std::string& type, std::ostream& out) {
  std::ostringstream graph;
  WriteCallGraph(chart, graph);
  out << DrawWithGraphviz(graph.str(), type);
}

void WriteGraphSvg(const Chart& chart, std::ostream& out) { DrawCallGraph(chart, "svg", out); }
void WriteGraphPdf(const Chart& chart, std::ostream& out) { DrawCallGraph(chart, "pdf", out); }

void RefuseJfr(const Difference&, std::ostream&) {
  throw Error("a JFR file cannot hold a difference: use html, svg or pprof");
}

struct FormatInfo {
  Format format;
  std::string_view name;
  std::array<std::string_view, 4> extensions;
  Writer writer;
  unsigned traits = 0;
};

constexpr auto kFormatTable = std::to_array<FormatInfo>({
    {kText, "text", {".txt"}, {WriteText, WriteText}, kWarnings | kSites | kAllEvents},
    {kJson, "json", {".json"}, {WriteJson, WriteJson}, kWarnings | kSites | kAllEvents},
    {kCollapsed, "collapsed", {".collapsed", ".folded"}, kChartWriter<WriteCollapsed>},
    {kHtml, "html", {".html", ".htm"}, {WriteHtml, WriteHtml}, kWarnings | kAllViews | kHistory},
    {kPprof,
     "pprof",
     {".pprof", ".pb", ".pb.gz", ".pprof.gz"},
     {WritePprof, WritePprof},
     kHeapViews | kBinary},
    {kJfr, "jfr", {".jfr"}, {WriteJfr, RefuseJfr}, kAllEvents | kHistory | kBinary},
    {kTable, "table", {}, kChartWriter<WriteTable>},
    {kFlameGraph, "svg", {".svg"}, kChartWriter<WriteFlameGraph>},
    {kDot, "dot", {".dot", ".gv"}, kChartWriter<WriteCallGraph>},
    {kGraphSvg, "callgraph", {}, kChartWriter<WriteGraphSvg>},
    {kGraphPdf, "pdf", {".pdf"}, kChartWriter<WriteGraphPdf>, kBinary},
});

const FormatInfo& RowOf(Format format) {
  return *std::ranges::find(kFormatTable, format, &FormatInfo::format);
}

bool HasTrait(Format format, Trait trait) { return (RowOf(format).traits & trait) != 0; }

}  // namespace

std::map<std::string, Format> FormatsByName() {
  std::map<std::string, Format> formats;
  for (const FormatInfo& row : kFormatTable) formats.emplace(row.name, row.format);
  return formats;
}

std::optional<Format> FormatOfName(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const std::filesystem::path path = name;
  const std::string before_gzip = path.extension() == ".gz" ? path.stem().extension() : "";
  const std::string extension = before_gzip + path.extension().string();
  if (extension.empty()) return kText;
  for (const FormatInfo& row : kFormatTable) {
    if (std::ranges::count(row.extensions, extension) > 0) return row.format;
  }
  return std::nullopt;
}

bool IsBinary(Format format) { return HasTrait(format, kBinary); }
bool ShowsWarnings(Format format) { return HasTrait(format, kWarnings); }
bool ShowsAllEvents(Format format) { return HasTrait(format, kAllEvents); }

bool HasView(const Profile& profile, ViewKind view) {
  if (profile.import && view == ViewKind::kAllocated) return profile.import->has_allocated;
  if (profile.import && !profile.import->has_live) return false;
  return view == ViewKind::kLive || !profile.snapshot_reason;
}

ReportContents ContentsFor(Format format, ViewKind chosen, const Profile& profile) {
  ReportContents contents{.chosen = chosen,
                          .views = {chosen},
                          .sites = HasTrait(format, kSites) ? Sites::kWith : Sites::kWithout,
                          .history_points = HasTrait(format, kHistory) ? kMostPagePoints : 0,
                          .is_for_page = format == kHtml,
                          .has_event_views = ShowsAllEvents(format)};
  for (const ViewKind view : kViewKinds) {
    const bool is_heap_view = view == ViewKind::kLive || view == ViewKind::kAllocated;
    const bool is_shown =
        HasTrait(format, kAllViews) || (HasTrait(format, kHeapViews) && is_heap_view);
    if (is_shown && HasView(profile, view)) contents.views.insert(view);
  }
  return contents;
}

void Write(const Report& report, Format format, std::ostream& out) {
  RowOf(format).writer.report(report, out);
}

void Write(const Difference& difference, Format format, std::ostream& out) {
  RowOf(format).writer.difference(difference, out);
}

}  // namespace seep
