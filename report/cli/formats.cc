#include "report/cli/formats.h"

#include <sstream>

#include "report/cli/graphviz.h"
#include "report/write/writers.h"

namespace seep {
namespace {

using enum Format;

// What a browser decodes in well under a second. Beyond it, the page has fewer moments.
constexpr size_t kMostPagePoints = 3'000'000;

template <typename Source>
void WriteAs(const Source& source, Format format, std::ostream& out) {
  switch (format) {
    case kText:
      return WriteText(source, out);
    case kJson:
      return WriteJson(source, out);
    case kHtml:
      return WriteHtml(source, out);
    case kPprof:
      return WritePprof(source, out);
    case kCollapsed:
      return WriteCollapsed(Chart(source), out);
    case kTable:
      return WriteTable(Chart(source), out);
    case kFlameGraph:
      return WriteFlameGraph(Chart(source), out);
    case kDot:
      return WriteCallGraph(Chart(source), out);
    case kGraphSvg:
    case kGraphPdf:
      std::ostringstream graph;
      WriteCallGraph(Chart(source), graph);
      out << DrawWithGraphviz(graph.str(), format == kGraphPdf ? "pdf" : "svg");
  }
}

}  // namespace

const std::map<std::string, Format>& FormatsByName() {
  static const std::map<std::string, Format> kFormats = {
      {"text", kText},          {"json", kJson},   {"collapsed", kCollapsed}, {"html", kHtml},
      {"pprof", kPprof},        {"table", kTable}, {"svg", kFlameGraph},      {"dot", kDot},
      {"callgraph", kGraphSvg}, {"pdf", kGraphPdf}};
  return kFormats;
}

const std::map<std::string, Format>& FormatsByExtension() {
  static const std::map<std::string, Format> kFormats = {
      {"", kText},     {".txt", kText},         {".json", kJson},           {".html", kHtml},
      {".htm", kHtml}, {".folded", kCollapsed}, {".collapsed", kCollapsed}, {".pprof", kPprof},
      {".pb", kPprof}, {".pb.gz", kPprof},      {".pprof.gz", kPprof},      {".svg", kFlameGraph},
      {".dot", kDot},  {".gv", kDot},           {".pdf", kGraphPdf}};
  return kFormats;
}

bool ShowsWarnings(Format format) { return format == kText || format == kJson || format == kHtml; }

bool HasView(const Profile& profile, ViewKind view) {
  if (profile.import && view == ViewKind::kAllocated) return profile.import->has_allocated;
  if (profile.import && !profile.import->has_live) return false;
  return view == ViewKind::kLive || !profile.snapshot_reason;
}

Contents ContentsFor(Format format, ViewKind chosen, const Profile& profile) {
  Contents contents{.chosen = chosen,
                    .views = {chosen},
                    .sites = format == kText || format == kJson ? Sites::kWith : Sites::kWithout,
                    .history_points = format == kHtml ? kMostPagePoints : 0,
                    .has_event_views = format == kText || format == kJson};
  for (const ViewKind view : kViewKinds) {
    const bool is_sample_type = view == ViewKind::kLive || view == ViewKind::kAllocated;
    if (HasView(profile, view) && (format == kHtml || (format == kPprof && is_sample_type)))
      contents.views.insert(view);
  }
  return contents;
}

void Write(const Report& report, Format format, std::ostream& out) { WriteAs(report, format, out); }

void Write(const Difference& difference, Format format, std::ostream& out) {
  WriteAs(difference, format, out);
}

}  // namespace seep
