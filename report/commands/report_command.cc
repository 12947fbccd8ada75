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

// Drops the profiles that end before the time, unless all do. A replica that has just restarted
// must not stand in the way of a report on the others.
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

// Returns the view to show if the user chose none. Other tools expect the live heap, and an empty
// picture helps nobody.
ViewKind DefaultView(const std::deque<Analysis>& analyses, Format format) {
  const Profile& profile = analyses[0].profile();
  if (!HasView(profile, ViewKind::kLive)) return ViewKind::kAllocated;
  if (!HasView(profile, ViewKind::kLeaks) || format == Format::kPprof || format == Format::kTable)
    return ViewKind::kLive;
  if (ShowsWarnings(format) || format == Format::kCollapsed) return ViewKind::kLeaks;
  const bool has_leaking_stacks = std::ranges::any_of(analyses, [](const Analysis& analysis) {
    return std::ranges::any_of(analysis.verdict().suspects,
                               [](const Finding& leak) { return !leak.series.empty(); });
  });
  return has_leaking_stacks ? ViewKind::kLeaks : ViewKind::kLive;
}

// Returns the event that takes the place of memory, if any.
std::optional<Event> ChooseEvent(const std::deque<Analysis>& analyses, const ReportOptions& options,
                                 Format format) {
  EventSet recorded;
  for (const Analysis& analysis : analyses) recorded = recorded | analysis.profile().events;
  const EventSet events = options.events.value_or(recorded);
  if (const EventSet missing = events - recorded; missing != EventSet{}) {
    throw Error("{} holds {}, but not {}", analyses[0].profile().path, EventsText(recorded),
                EventsText(missing));
  }
  const bool has_memory = events.AnyStaysLive();
  const std::vector<Event> cumulative = ListOf(events - EventsWhere(&EventInfo::stays_live));
  if (!cumulative.empty() && !has_memory && (options.view || !options.selection.kinds.empty())) {
    throw Error("--view and --kind choose among memory, and this report is of {}",
                EventsText(events));
  }
  if (ShowsAllEvents(format) || cumulative.empty()) return std::nullopt;
  if (options.events && std::popcount(events.bits) > 1) {
    throw Error("this format has room for one of {}: choose it with -e, or use text or json",
                EventsText(events));
  }
  if (has_memory) return std::nullopt;
  return cumulative[0];
}

Report MakeReport(const std::deque<Analysis>& analyses, const ReportOptions& options,
                  Format format) {
  const ViewKind chosen = options.view.value_or(DefaultView(analyses, format));
  ReportContents contents = ContentsFor(format, chosen, analyses[0].profile());
  contents.kinds = options.selection.kinds;
  contents.history_points /= analyses.size();
  contents.events = options.events;
  contents.event = ChooseEvent(analyses, options, format);
  if (contents.kinds.empty() && options.events == EventSet::Of(Event::kAlloc))
    contents.kinds = {Kind::kJavaObject};
  for (const Analysis& analysis : analyses) {
    if (!analysis.profile().HasMemory()) continue;
    RequireView(analysis.profile(), chosen);
    std::erase_if(contents.views,
                  [&](ViewKind view) { return !HasView(analysis.profile(), view); });
  }
  std::vector<Report> reports;
  reports.reserve(analyses.size());
  for (const Analysis& analysis : analyses) reports.push_back(analysis.MakeReport(contents));
  return MergeReports(std::move(reports));
}

}  // namespace

int ReportCommand(const ReportOptions& options) {
  const SelectionOptions& selection = options.selection;
  ReportOutput output(options.output, options.files);
  const Criteria criteria = ReadCriteria(options.analysis, selection.filters);
  StatusLine status;
  LeakGate gate(options.failing_bytes);
  std::deque<Analysis> analyses;
  std::vector<Profile> profiles =
      ProfileLoader(options.analysis, selection.perf_map, status).Load(options.files);
  LeaveOutThoseEndingBefore(selection.from, profiles);
  for (Profile& profile : profiles) {
    status.Show("judging " + profile.path);
    const std::string to = EndsBefore(profile, selection.to) ? "" : selection.to;
    gate.Check(analyses.emplace_back(CutToRange(std::move(profile), selection.from, to), criteria));
  }
  status.Show("writing the report");
  Report report = MakeReport(analyses, options, output.format());
  const AnalysisOptions& naming = options.analysis;
  report.depends_on_options = report.profile.time_range || !report.verdict.filter.empty() ||
                              !criteria.suppressions.empty() || !naming.sysroot.empty() ||
                              !naming.debug_folders.empty() || !naming.own_prefixes.empty();
  output.Write(report, status);
  if (!ShowsWarnings(output.format())) {
    if (report.view().stacks.empty() && report.chosen == ViewKind::kLeaks)
      PrintMessage(ConclusionText(report));
    for (const Warning& warning : report.verdict.warnings) PrintMessage("warning: " + warning.text);
  }
  return gate.Conclude();
}

}  // namespace seep
