#include "report/analyze/analysis.h"

#include <algorithm>

#include "report/analyze/finding_filter.h"
#include "report/analyze/history_builder.h"
#include "report/analyze/views.h"
#include "report/verdict/verdict_builder.h"

namespace seep {

Study::Study(Profile profile, const Criteria& criteria)
    : profile_(std::move(profile)),
      subject_(profile_, criteria.own_prefixes),
      verdict_(Judge(subject_)) {
  std::ranges::move(FilterStacks(criteria.filters, subject_),
                    std::back_inserter(verdict_.warnings));
  SiftFindings(subject_, criteria.filters, criteria.suppressions, verdict_);
}

bool Study::HidesAll() const {
  return subject_.Shown(kKindsWithSites).empty() && !subject_.Of(kKindsWithSites).empty();
}

Report Study::MakeTimeReport(Event event, size_t history_points) const {
  const Verdict bare{.conclusion = Verdict::Conclusion::kBlind,
                     .clock = verdict_.clock,
                     .events = EventSet::Of(event),
                     .seconds = verdict_.seconds,
                     .filter = verdict_.filter,
                     .warnings = profile_.warnings};
  Report report{profile_, bare, {}, ViewKind::kLive};
  report.views[report.chosen] = BuildEventView(subject_, bare, event, Sites::kWithout);
  report.shows_memory = false;
  if (history_points > 0)
    report.history = BuildHistory(subject_, bare, {KindOf(event)}, history_points);
  for (History::Moment& moment : report.history.moments) moment.resident = 0;
  return report;
}

Report Study::MakeReport(const Contents& contents) const {
  if (contents.timed) return MakeTimeReport(*contents.timed, contents.history_points);
  Report report{profile_, verdict_, {}, contents.chosen};
  for (const ViewKind kind : contents.views) {
    report.views[kind] = BuildView(subject_, verdict_, kind, contents.kinds, contents.sites);
  }
  const EventSet events{profile_.events.bits & contents.events.value_or(profile_.events).bits};
  report.shows_memory = events.Has(Event::kMemory) || events.Has(Event::kAlloc) || events.bits == 0;
  const bool is_overview = contents.chosen == ViewKind::kLeaks && !profile_.snapshot_reason;
  for (const Event event : {Event::kAlloc, Event::kCpu, Event::kLock}) {
    if (!events.Has(event) || !contents.has_event_views) continue;
    if (is_overview || !report.shows_memory) {
      report.event_views.push_back(BuildEventView(subject_, verdict_, event, Sites::kWith));
    }
  }
  if (contents.history_points > 0) {
    report.history = BuildHistory(subject_, verdict_, contents.kinds, contents.history_points);
  }
  return report;
}

}  // namespace seep
