// The JSON that is built here has the shapes of the typedefs in report/page/data.js.
#include "report/write/html/html.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "report/model/escaping.h"
#include "report/page/assets.h"
#include "report/write/html/page_tracks.h"
#include "report/write/wording/difference_wording.h"
#include "report/write/wording/evidence_wording.h"
#include "report/write/wording/finding_wording.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/inspection_wording.h"
#include "report/write/wording/replica_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostBreakdowns = 1000;
constexpr size_t kMostChanges = 12;

Json CurveJson(const std::vector<double>& curve) {
  Json json = Json::array();
  for (const double bytes : curve) json.push_back(std::llround(bytes));
  return json;
}

Json FindingJson(const Finding& finding, const Report& report) {
  const Site& site = finding.site;
  const bool is_leak = finding.decision == Decision::kLeak;
  const bool rises = finding.suppression.empty() && finding.decision != Decision::kHarmless;
  const Frame* frame = site.NamingFrame();
  Json details = Json::array();
  for (const auto& [label, text] :
       rises || site.stack.empty() ? FindingDetails(finding) : std::vector<Detail>()) {
    details.push_back({label, Printable(text)});
  }
  std::vector<std::string> tags{rises ? CountText(finding) : "",
                                is_leak || !rises ? "" : std::string(ShapeText(finding)),
                                SpreadText(finding, report)};
  std::erase(tags, "");
  const std::string shape = finding.suppression.empty() ? std::string(ShapeText(finding))
                                                        : "suppressed by " + finding.suppression;
  std::vector<std::string> notes = ReasonSentences(finding, report.verdict);
  notes.insert(notes.end(), finding.notes.begin(), finding.notes.end());
  return {{"level", LevelKey(rises ? finding.decision : Decision::kHarmless)},
          {"site", Printable(site.name)},
          {"function", frame != nullptr ? Printable(frame->function) : ""},
          {"size", FormatBytes(site.amount.value)},
          {"error", "±" + FormatBytes(site.amount.Error())},
          {"trend", rises ? GrowthText(finding, report.verdict) : Printable(shape)},
          {"tags", tags},
          {"details", details},
          {"remedy", rises ? RemedyText(finding) : finding.remedy},
          {"notes", notes},
          {"curve", CurveJson(finding.curve)}};
}

Json FindingJson(const Change& site) {
  const bool is_clear = !site.IsWithinError();
  return {{"level", !is_clear          ? "steady"
                    : site.bytes() > 0 ? "grew"
                                       : "shrank"},
          {"site", Printable(site.site)},
          {"function", site.site_frame != nullptr ? Printable(site.site_frame->function) : ""},
          {"size", FormatChange(site.bytes())},
          {"error", "±" + FormatBytes(site.Error())},
          {"trend", is_clear ? BeforeAfterText(site) : "within sampling error"},
          {"tags", {CountChangeText(site)}},
          {"details", Json::array()},
          {"remedy", ""},
          {"notes", Json::array()},
          {"curve", CurveJson({site.before.value, site.after.value})}};
}

Json GroupsJson(const Report& report) {
  Json groups = Json::array();
  for (const GroupRow& row : GroupRows(report)) {
    Json details = Json::array();
    for (const auto& [label, text] : row.details) details.push_back({label, Printable(text)});
    groups.push_back({{"size", row.size}, {"title", Printable(row.title)}, {"details", details}});
  }
  return groups;
}

std::string PageTitle(const Report& report) {
  if (report.ShowsOnlyInspection()) return HeapText(*report.profile.inspection);
  return report.IsSnapshot() || !report.shows_memory ? ViewTitle(report.view())
                                                     : ConclusionText(report);
}

Json LedgerJson(const std::vector<LedgerRow>& rows, bool has_history) {
  Json ledger = Json::array();
  for (const LedgerRow& row : rows) {
    ledger.push_back({{"label", row.label},
                      {"size", row.at_end},
                      {"change", has_history ? row.change : ""},
                      {"curve", has_history ? CurveJson(row.curve) : Json::array()}});
  }
  return ledger;
}

// Returns the ledger over time.
Json BreakdownsJson(const Ledger& ledger) {
  std::vector<const Breakdown*> breakdowns;
  const size_t count = std::min(ledger.history.size(), kMostBreakdowns);
  breakdowns.reserve(count);
  for (size_t at = 0; at < count; ++at) {
    breakdowns.push_back(
        &ledger.history[at * (ledger.history.size() - 1) / std::max<size_t>(count - 1, 1)]);
  }
  Json json = {{"seconds", Json::array()}, {"parts", Json::array()}};
  for (const Breakdown* breakdown : breakdowns) json["seconds"].push_back(breakdown->seconds);
  for (size_t part = 0; part < Breakdown::kPartCount; ++part) {
    std::vector<int64_t> bytes;
    bytes.reserve(count);
    for (const Breakdown* breakdown : breakdowns) bytes.push_back(breakdown->parts[part]);
    if (std::ranges::any_of(bytes, std::identity{}))
      json["parts"].push_back({{"label", PartLabel(ledger, part)}, {"bytes", bytes}});
  }
  return json;
}

Json TimelineJson(const Report& report) {
  const History& history = report.history;
  const Verdict& verdict = report.verdict;
  Json json = {{"origin", verdict.clock.origin},
               {"countsDumps", verdict.clock.counts_dumps},
               {"peak", history.peak},
               {"end", history.end},
               {"limit", verdict.memory.memory_limit ? verdict.memory.memory_limit->limit : 0},
               {"balances", BreakdownsJson(verdict.memory)},
               {"moments", Json::array()},
               {"marks", Json::array()}};
  for (const auto& [seconds, resident, collections, full_collections] : history.times) {
    json["moments"].push_back({seconds, std::llround(resident), std::llround(collections),
                               std::llround(full_collections)});
  }
  for (const Mark& mark :
       report.replicas.empty() || report.is_of_tree ? report.profile.marks : std::vector<Mark>()) {
    json["marks"].push_back({{"seconds", mark.seconds}, {"name", Printable(mark.name)}});
  }
  return json;
}

// Returns a history with two times, before and after.
History AsHistory(const Difference& difference) {
  History history{.times = {{0}, {1}}, .end = 1};
  std::map<std::pair<Kind, std::string_view>, uint32_t> sites;
  for (const Change& change : difference.stacks) {
    const auto [site, added] = sites.try_emplace({change.kind, change.site}, history.sites.size());
    if (added) history.sites.push_back({change.site, "", change.kind, change.site_frame});
    history.tracks.push_back(
        {.stack = change.stack,
         .site = site->second,
         .variance_per_unit = change.variance / (change.before.value + change.after.value),
         .points = {{0, change.before.value, change.before.count},
                    {1, change.after.value, change.after.count}}});
  }
  return history;
}

Json EventJson(Event event) {
  return {{"unit", UnitName(InfoOf(event).unit)}, {"noun", InfoOf(event).noun}};
}

void WritePage(const Json& data, std::ostream& out) {
  constexpr std::string_view kPlace = "{{data}}";
  const size_t place = kPage.find(kPlace);
  out << kPage.substr(0, place);
  // Without "<", no name can end the script element or open a comment in it.
  const std::string text = data.dump(-1, ' ', false, Json::error_handler_t::replace);
  for (std::string_view rest = text;; out << "\\u003c") {
    const size_t end = rest.find('<');
    out << rest.substr(0, end);
    if (end == std::string_view::npos) break;
    rest.remove_prefix(end + 1);
  }
  out << kPage.substr(place + kPlace.size());
}

}  // namespace

void WriteHtml(const Report& report, std::ostream& out) {
  const Verdict& verdict = report.verdict;
  Json page = {
      {"headline", Printable(Headline(report))},
      {"notices",
       {LimitText(report.profile, verdict.memory), FilteredText(verdict), ClearedText(verdict)}},
      {"verdict", report.shows_memory ? ConclusionKey(verdict.conclusion) : "time"},
      {"event", EventJson(report.view().event)},
      {"byThread", report.is_by_thread},
      {"conclusion", PageTitle(report)},
      {"groups", GroupsJson(report)},
      {"findings", Json::array()},
      {"replicas", Json::array()},
      {"ledger", LedgerJson(LedgerRows(verdict.memory), !report.IsSnapshot())},
      {"ledgerNotes", LedgerNotes(verdict.memory)},
      {"warnings", TextsOf(verdict.warnings)},
      {"chosen", ViewKey(report.chosen)},
      {"titles", Json::object()},
      {"timeline", TimelineJson(report)},
      {"tables", PackTracks(report.history)}};
  for (const auto* list :
       {&verdict.suspects, &verdict.undecided, &verdict.suppressed, &verdict.steady}) {
    for (const Finding& finding : *list) page["findings"].push_back(FindingJson(finding, report));
  }
  for (const auto& [kind, view] : report.views)
    page["titles"][std::string(ViewKey(kind))] = view.title;
  for (const auto& [name, cells] :
       report.shows_memory ? ReplicaRows(report, SIZE_MAX) : std::vector<ReplicaRow>()) {
    Json& row = page["replicas"].emplace_back(cells);
    row.insert(row.begin(), Printable(name));
  }
  WritePage(page, out);
}

void WriteHtml(const Difference& difference, std::ostream& out) {
  std::vector<Change> sites = difference.sites;
  std::ranges::stable_sort(sites, std::greater{}, [](const Change& site) {
    return std::pair(!site.IsWithinError(), std::abs(site.bytes()));
  });
  sites.resize(std::min(sites.size(), kMostChanges));
  std::ranges::stable_sort(sites, std::greater{}, [](const Change& site) {
    return std::pair(!site.IsWithinError(), site.bytes() > 0);
  });
  Json findings = Json::array();
  for (const Change& site : sites) findings.push_back(FindingJson(site));
  const Report both{.profile = difference.after.profile, .history = AsHistory(difference)};
  WritePage({{"headline", Printable(Headline(difference))},
             {"notices", Json::array()},
             {"verdict", "diff"},
             {"event", EventJson(difference.event)},
             {"byThread", false},
             {"conclusion", ConclusionText(difference)},
             {"findings", findings},
             {"groups", Json::array()},
             {"replicas", Json::array()},
             {"ledger", LedgerJson(LedgerRows(difference), true)},
             {"ledgerNotes", Json::array()},
             {"warnings", TextsOf(difference.warnings)},
             {"chosen", "change"},
             {"titles", Json::object()},
             {"timeline", TimelineJson(both)},
             {"tables", PackTracks(both.history)}},
            out);
}

}  // namespace seep
