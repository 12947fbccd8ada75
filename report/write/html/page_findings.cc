#include "report/write/html/page_findings.h"

#include <algorithm>
#include <cmath>

#include "report/model/escaping.h"
#include "report/write/wording/difference_wording.h"
#include "report/write/wording/evidence_wording.h"
#include "report/write/wording/finding_wording.h"
#include "report/write/wording/reference_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

using Json = nlohmann::json;

// Returns the site's index among the page's, or -1. Replicas may name one site by different lines.
ptrdiff_t SiteIndex(const History& history, Kind kind, const std::string& name,
                    const std::string& key) {
  auto found = std::ranges::find_if(history.sites, [&](const History::Site& site) {
    return site.kind == kind && site.name == name;
  });
  if (found == history.sites.end() && !key.empty())
    found = std::ranges::find(history.sites, key, &History::Site::key);
  return found == history.sites.end() ? -1 : found - history.sites.begin();
}

Json StrataJson(const Finding& finding) {
  if (finding.strata.layers.empty()) return nullptr;
  Json layers = Json::array();
  for (const auto& [from, to, bytes] : finding.strata.layers)
    layers.push_back({{"from", from}, {"to", to}, {"bytes", CurveJson(bytes)}});
  const std::vector<Share>& owners =
      finding.processes.empty() ? finding.replicas : finding.processes;
  return {{"seconds", finding.strata.seconds},
          {"layers", layers},
          {"process", owners.empty() ? "" : Printable(owners[0].name)}};
}

Json SourceJson(const std::optional<SourceExcerpt>& source) {
  if (!source) return nullptr;
  return {{"title", Printable(SourceTitle(*source))},
          {"firstLine", source->first_line},
          {"siteLine", source->site_line},
          {"lines", PrintableList(source->lines)}};
}

}  // namespace

Json PrintableList(const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(Printable(text));
  return list;
}

Json CurveJson(const std::vector<double>& curve) {
  Json json = Json::array();
  for (const double bytes : curve) json.push_back(std::llround(bytes));
  return json;
}

Json FindingJson(const Finding& finding, const Report& report) {
  const Site& site = finding.site;
  const bool is_leak = finding.decision == Decision::kLeak;
  const bool rises = finding.suppression.empty() && finding.decision != Decision::kHarmless;
  const std::vector<std::string> holders = HolderPath(site);
  const bool has_one_holder = !holders.empty() && (site.holder || site.references.size() == 1);
  Json details = Json::array();
  for (const auto& [label, text] :
       rises || site.stack.empty() ? FindingDetails(finding) : std::vector<Detail>()) {
    if (label != kHeldBy || !has_one_holder) details.push_back({label, Printable(text)});
  }
  std::vector<std::string> tags{rises ? CountText(finding) : "",
                                is_leak || !rises ? "" : std::string(ShapeText(finding)),
                                SpreadText(finding, report)};
  std::erase(tags, "");
  const std::string shape = finding.suppression.empty() ? std::string(ShapeText(finding))
                                                        : "suppressed by " + finding.suppression;
  std::vector<std::string> notes = ReasonSentences(finding, report.verdict);
  notes.insert(notes.end(), finding.notes.begin(), finding.notes.end());
  const std::string_view level = !finding.suppression.empty() ? "suppressed"
                                 : rises                      ? LevelKey(finding.decision)
                                 : finding.series.empty()     ? "part"
                                 : Grows(finding.trend)       ? "harmless"
                                                              : "steady";
  return {{"level", level},
          {"name", Printable(site.name)},
          {"site", SiteIndex(report.history, site.kind, site.name, site.Key())},
          {"size", FormatBytes(site.amount.value)},
          {"error", site.amount.Error() < 1 ? "" : "±" + FormatBytes(site.amount.Error())},
          {"trend", rises ? GrowthText(finding, report.verdict) : Printable(shape)},
          {"tags", tags},
          {"details", details},
          {"holders", PrintableList(has_one_holder ? holders : std::vector<std::string>())},
          {"remedy", rises ? RemedyText(finding) : finding.remedy},
          {"notes", PrintableList(notes)},
          {"curve", CurveJson(finding.curve)},
          {"strata", StrataJson(finding)},
          {"source", SourceJson(finding.source)}};
}

Json FindingJson(const Change& change, const History& history) {
  const bool is_clear = !change.IsWithinError();
  return {{"level", !is_clear            ? "steady"
                    : change.bytes() > 0 ? "grew"
                                         : "shrank"},
          {"name", Printable(change.site)},
          {"site", SiteIndex(history, change.kind, change.site, "")},
          {"size", FormatChange(change.bytes(), change.unit())},
          {"error", "±" + FormatValue(change.Error(), change.unit())},
          {"trend", is_clear ? BeforeAfterText(change) : "within sampling error"},
          {"tags", {CountChangeText(change)}},
          {"details", Json::array()},
          {"holders", Json::array()},
          {"remedy", ""},
          {"notes", Json::array()},
          {"curve", CurveJson({change.before.value, change.after.value})},
          {"strata", nullptr},
          {"source", nullptr}};
}

}  // namespace seep
