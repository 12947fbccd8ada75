#include "report/analyze/analysis.h"

#include <algorithm>

#include "report/analyze/finding_filter.h"
#include "report/analyze/history_builder.h"
#include "report/analyze/strata.h"
#include "report/analyze/views.h"
#include "report/verdict/verdict_builder.h"

namespace seep {

Analysis::Analysis(Profile profile, const Criteria& criteria, Inherited inherited)
    : profile_(std::move(profile)),
      attributed_(profile_, criteria.own_prefixes),
      verdict_(BuildVerdict(attributed_)) {
  std::ranges::move(FilterStacks(criteria.filters, attributed_),
                    std::back_inserter(verdict_.warnings));
  CountRepeats(verdict_.warnings);
  FilterFindings(attributed_, criteria.filters, criteria.suppressions, verdict_);
  if (inherited == Inherited::kShown) return;
  // A mapping that the parent has made can still fill up in the child.
  for (size_t index = 0; index < profile_.series.size(); ++index) {
    if (profile_.series[index].is_inherited && !attributed_.IsMeasuredByPages(index))
      attributed_.is_filtered_out[index] = true;
  }
  const size_t hidden_by_user = verdict_.filtered_leaks;
  FilterFindings(attributed_, criteria.filters, {}, verdict_);
  verdict_.filtered_leaks = hidden_by_user;
}

bool Analysis::HidesAll() const {
  return attributed_.Shown(kKindsWithSites).empty() && !attributed_.Of(kKindsWithSites).empty();
}

Report Analysis::MakeEventReport(Event event, size_t history_points) const {
  const Verdict bare{.conclusion = Verdict::Conclusion::kBlind,
                     .clock = verdict_.clock,
                     .events = EventSet::Of(event),
                     .seconds = verdict_.seconds,
                     .filter = verdict_.filter,
                     .warnings = verdict_.warnings};
  Report report{profile_, bare, {}, ViewKind::kLive};
  report.views[report.chosen] = BuildEventView(attributed_, bare, event, Sites::kWithout);
  report.shows_memory = false;
  if (history_points > 0)
    report.history = BuildHistory(attributed_, bare, {KindOf(event)}, history_points);
  for (History::TimePoint& time : report.history.times) time.resident = 0;
  return report;
}

Report Analysis::MakeReport(const ReportContents& contents) const {
  if (contents.event) return MakeEventReport(*contents.event, contents.history_points);
  Report report{profile_, verdict_, {}, contents.chosen};
  for (const ViewKind kind : contents.views) {
    report.views[kind] = BuildView(attributed_, verdict_, kind, contents.kinds, contents.sites);
  }
  const EventSet events = profile_.events & contents.events.value_or(profile_.events);
  report.shows_memory = events.AnyStaysLive() || events == EventSet{};
  // Objects that were only counted have no verdict, and are shown as the other events are.
  if (profile_.import && !profile_.import->has_live && events.Has(Event::kAlloc) &&
      !events.Has(Event::kMemory) && contents.has_event_views)
    report.shows_memory = false;
  const bool is_overview = contents.chosen == ViewKind::kLeaks && !profile_.snapshot_reason;
  if (contents.has_event_views && (is_overview || !report.shows_memory)) {
    // Those that stay live come first, next to the verdict that they are part of.
    std::vector<Event> others = ListOf(events - EventSet::Of(Event::kMemory));
    std::ranges::stable_sort(others, std::greater{}, StaysLive);
    for (const Event event : others)
      report.event_views.push_back(BuildEventView(attributed_, verdict_, event, Sites::kWith));
  }
  if (contents.history_points > 0) {
    report.history = BuildHistory(attributed_, verdict_, contents.kinds, contents.history_points);
  }
  if (contents.is_for_page) {
    LeaveOutShutdown(report.history);
    for (auto* findings : {&report.verdict.suspects, &report.verdict.undecided}) {
      for (Finding& finding : *findings) finding.strata = BuildStrata(attributed_, finding);
    }
  }
  return report;
}

}  // namespace seep
