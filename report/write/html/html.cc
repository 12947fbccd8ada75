// The JSON that is built here has the shapes of the typedefs in report/page/data.js.
#include "report/write/html/html.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "report/model/escaping.h"
#include "report/model/process_name.h"
#include "report/page/assets.h"
#include "report/write/html/page_findings.h"
#include "report/write/html/page_tracks.h"
#include "report/write/wording/difference_wording.h"
#include "report/write/wording/event_wording.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/inspection_wording.h"
#include "report/write/wording/replica_wording.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

using Json = nlohmann::json;

constexpr size_t kMostBreakdowns = 1000;
constexpr size_t kMostChanges = 12;

Json GroupsJson(const Report& report) {
  Json groups = Json::array();
  for (const GroupRow& row : GroupRows(report)) {
    Json details = Json::array();
    for (const auto& [label, text] : row.details) details.push_back({label, Printable(text)});
    groups.push_back({{"size", row.size}, {"title", Printable(row.title)}, {"details", details}});
  }
  return groups;
}

Json DeadlocksJson(const View& view) {
  Json rows = Json::array();
  for (const std::vector<View::Entry>& cycle : view.deadlocks) {
    for (size_t at = 0; at < cycle.size(); ++at) {
      Json frames = Json::array();
      for (const Frame* frame : std::span(*cycle[at].stack).subspan(1))
        frames.push_back({"at", Printable(frame->Describe())});
      rows.push_back({{"size", at == 0 ? DeadlockTitle(cycle) : ""},
                      {"title", Printable(WaitText(cycle, at))},
                      {"details", frames}});
    }
  }
  return rows;
}

// Adds what the text says below an event's table.
void AddEventRemarks(const View& view, Json& page) {
  page["deadlocks"] = DeadlocksJson(view);
  if (const std::string coverage = CoverageText(view); !coverage.empty())
    page["warnings"].insert(page["warnings"].begin(), coverage);
  const EventSummary summary = SummarizeEvent(view);
  if (!summary.gaps.empty() && !StaysLive(view.event)) {
    page["notices"].push_back(
        fmt::format("Of the stacks, {}.", CompletenessText(summary, view.total.value)));
  }
}

// Returns the times at which a replica's recording ends before the page does. Its curves are
// carried on at their last size from there. A worker's drop to nothing, which needs no explaining.
Json EarlyEndsJson(const Report& report) {
  constexpr double kAboutAll = 0.95;
  Json ends = Json::array();
  for (const Replica& replica : report.replicas) {
    const double seconds = replica.start_seconds + replica.verdict.seconds;
    if (!replica.lasts || seconds >= kAboutAll * report.verdict.seconds) continue;
    const Profile& profile = *replica.profile;
    const std::string name =
        report.is_of_tree ? ProcessName(profile.process) : FileName(profile.path);
    ends.push_back({{"seconds", seconds}, {"name", Printable(name) + " ends"}});
  }
  return ends;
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
                      {"bytes", std::llround(row.bytes)},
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
               {"omitsShutdown", history.omits_shutdown},
               {"ends", EarlyEndsJson(report)},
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
  return {{"unit", UnitName(InfoOf(event).unit)},
          {"noun", InfoOf(event).noun},
          {"isByFunction", IsListedByFunction(event)}};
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
  Json page = {{"headline", Printable(Headline(report))},
               {"notices", {FilteredText(verdict), LargestPartText(verdict)}},
               {"limit", LimitText(report.profile, verdict.memory)},
               {"steps", report.IsSnapshot() ? std::vector<std::string>() : NextSteps(report)},
               {"deadlocks", Json::array()},
               {"verdict", report.shows_memory ? ConclusionKey(verdict.conclusion) : "time"},
               {"event", EventJson(report.view().event)},
               {"byThread", report.is_by_thread},
               {"conclusion", PageTitle(report)},
               {"groups", GroupsJson(report)},
               {"findings", Json::array()},
               {"replicas", Json::array()},
               {"ledger", LedgerJson(LedgerRows(verdict.memory), !report.IsSnapshot())},
               {"ledgerNotes", LedgerNotes(verdict.memory)},
               {"warnings", PrintableList(TextsOf(verdict.warnings))},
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
  if (!report.shows_memory) AddEventRemarks(report.view(), page);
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
  const Report both{.profile = difference.after.profile, .history = AsHistory(difference)};
  Json findings = Json::array();
  for (const Change& site : sites) findings.push_back(FindingJson(site, both.history));
  WritePage({{"headline", Printable(Headline(difference))},
             {"notices", Json::array()},
             {"limit", ""},
             {"steps", Json::array()},
             {"deadlocks", Json::array()},
             {"verdict", "diff"},
             {"event", EventJson(difference.event)},
             {"byThread", false},
             {"conclusion", ConclusionText(difference)},
             {"findings", findings},
             {"groups", Json::array()},
             {"replicas", Json::array()},
             {"ledger", LedgerJson(LedgerRows(difference), true)},
             {"ledgerNotes", Json::array()},
             {"warnings", PrintableList(TextsOf(difference.warnings))},
             {"chosen", "change"},
             {"titles", Json::object()},
             {"timeline", TimelineJson(both)},
             {"tables", PackTracks(both.history)}},
            out);
}

}  // namespace seep
