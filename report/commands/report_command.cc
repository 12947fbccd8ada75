#include <algorithm>
#include <bit>
#include <deque>
#include <span>

#include "report/analyze/merge.h"
#include "report/commands/commands.h"
#include "report/commands/leak_gate.h"
#include "report/console/messages.h"
#include "report/load/profile_loader.h"
#include "report/model/error.h"
#include "report/timeline/time_range.h"
#include "report/write/wording/headline.h"
#include "report/write/wording/wording.h"

namespace seep {
namespace {

void RequireView(const Profile& profile, ViewKind view) {
  if (HasView(profile, view)) return;
  if (!profile.import) {
    throw Error(
        "{} is a snapshot, and has only the live view: use the recording, or compare two snapshots "
        "with seep diff",
        profile.path);
  }
  throw Error("{} has no view {}: {}", profile.path, ViewKey(view),
              view == ViewKind::kAllocated ? "it does not say what was allocated"
              : !profile.import->has_live  ? "it says only what was allocated"
                                           : "it holds one moment. Give a series of heap dumps, or "
                                             "compare two files with seep diff");
}

// A replica that has just restarted must not stand in the way of a report on the others.
void LeaveOutThoseEndingBefore(const std::string& time, std::vector<Profile>& profiles) {
  const std::span brief(
      std::stable_partition(profiles.begin(), profiles.end(),
                            [&](const Profile& profile) { return !EndsBefore(profile, time); }),
      profiles.end());
  if (brief.size() == profiles.size()) return;
  for (const Profile& profile : brief) {
    profiles[0].warnings.push_back(
        {"left_out", fmt::format("{} is left out, since it ends before --from.", profile.path)});
  }
  profiles.resize(profiles.size() - brief.size());
}

// Other tools expect the live heap, and an empty picture helps nobody.
ViewKind DefaultView(const std::deque<Study>& studies, Format format) {
  const Profile& profile = studies[0].profile();
  if (!HasView(profile, ViewKind::kLive)) return ViewKind::kAllocated;
  if (!HasView(profile, ViewKind::kLeaks) || format == Format::kPprof || format == Format::kTable)
    return ViewKind::kLive;
  if (ShowsWarnings(format) || format == Format::kCollapsed) return ViewKind::kLeaks;
  const bool has_leaking_stacks = std::ranges::any_of(studies, [](const Study& study) {
    return std::ranges::any_of(study.verdict().suspects,
                               [](const Finding& leak) { return !leak.series.empty(); });
  });
  return has_leaking_stacks ? ViewKind::kLeaks : ViewKind::kLive;
}

// The event that takes the place of memory, if any.
std::optional<Event> ChooseTimed(const std::deque<Study>& studies, const ReportOptions& options,
                                 Format format) {
  EventSet recorded;
  for (const Study& study : studies) recorded.bits |= study.profile().events.bits;
  const EventSet events = options.events.value_or(recorded);
  if (const EventSet missing{events.bits & ~recorded.bits}; missing.bits != 0) {
    throw Error("{} holds {}, but not {}", studies[0].profile().path, EventsText(recorded),
                EventsText(missing));
  }
  const bool has_memory = events.Has(Event::kMemory) || events.Has(Event::kAlloc);
  const bool has_time = events.Has(Event::kCpu) || events.Has(Event::kLock);
  if (has_time && !has_memory && (options.view || !options.selection.kinds.empty())) {
    throw Error("--view and --kind choose among memory, and this report is of {}",
                EventsText(events));
  }
  if (ShowsAllEvents(format) || !has_time) return std::nullopt;
  if (options.events && std::popcount(events.bits) > 1) {
    throw Error("this format has room for one of {}: choose it with -e, or use text or json",
                EventsText(events));
  }
  if (has_memory) return std::nullopt;
  return events.Has(Event::kCpu) ? Event::kCpu : Event::kLock;
}

Report MakeReport(const std::deque<Study>& studies, const ReportOptions& options, Format format) {
  const ViewKind chosen = options.view.value_or(DefaultView(studies, format));
  Contents contents = ContentsFor(format, chosen, studies[0].profile());
  contents.kinds = options.selection.kinds;
  contents.history_points /= studies.size();
  contents.events = options.events;
  contents.timed = ChooseTimed(studies, options, format);
  if (contents.kinds.empty() && options.events == EventSet::Of(Event::kAlloc))
    contents.kinds = {Kind::kJavaObject};
  for (const Study& study : studies) {
    if (!study.profile().HasMemory()) continue;
    RequireView(study.profile(), chosen);
    std::erase_if(contents.views, [&](ViewKind view) { return !HasView(study.profile(), view); });
  }
  std::vector<Report> reports;
  reports.reserve(studies.size());
  for (const Study& study : studies) reports.push_back(study.MakeReport(contents));
  return MergeReports(std::move(reports));
}

}  // namespace

int ReportCommand(const ReportOptions& options) {
  const SelectionOptions& selection = options.selection;
  ReportOutput output(options.output, options.files);
  const Criteria criteria = ReadCriteria(options.analysis, selection.filters);
  Activity activity;
  LeakGate gate(options.failing_bytes);
  std::deque<Study> studies;
  std::vector<Profile> profiles =
      Inputs(options.analysis, selection.perf_map, activity).Load(options.files);
  LeaveOutThoseEndingBefore(selection.from, profiles);
  for (Profile& profile : profiles) {
    activity.Show("judging " + profile.path);
    const std::string to = EndsBefore(profile, selection.to) ? "" : selection.to;
    gate.Check(studies.emplace_back(CutExcerpt(std::move(profile), selection.from, to), criteria));
  }
  activity.Show("writing the report");
  Report report = MakeReport(studies, options, output.format());
  const AnalysisOptions& analysis = options.analysis;
  report.depends_on_options = report.profile.excerpt || !report.verdict.filter.empty() ||
                              !criteria.suppressions.empty() || !analysis.sysroot.empty() ||
                              !analysis.debug_folders.empty() || !analysis.own_prefixes.empty();
  output.Write(report, activity);
  if (!ShowsWarnings(output.format())) {
    if (report.view().stacks.empty() && report.chosen == ViewKind::kLeaks)
      Say(ConclusionText(report));
    for (const Warning& warning : report.verdict.warnings) Say("warning: " + warning.text);
  }
  return gate.Conclude();
}

}  // namespace seep
