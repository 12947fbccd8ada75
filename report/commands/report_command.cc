#include <algorithm>
#include <bit>
#include <set>
#include <span>

#include "report/analyze/combined_report.h"
#include "report/analyze/views.h"
#include "report/commands/commands.h"
#include "report/commands/leak_gate.h"
#include "report/console/messages.h"
#include "report/load/profile_loader.h"
#include "report/load/source_files.h"
#include "report/model/error.h"
#include "report/read/recording/recording_reader.h"
#include "report/save/recording_file.h"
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

// Drops the replicas that end before the time, unless all do. One that has just restarted must not
// stand in the way of a report on the others. The processes of a run go by the time of that.
void LeaveOutThoseEndingBefore(const std::string& time, std::vector<Profile>& profiles) {
  std::multiset<uint64_t> runs;
  for (const Profile& profile : profiles) runs.insert(profile.process.run_id);
  const auto stays = [&](const Profile& profile) {
    const uint64_t run = profile.process.run_id;
    return !EndsBefore(profile, time) || (run != 0 && runs.count(run) > 1);
  };
  const std::span brief(std::stable_partition(profiles.begin(), profiles.end(), stays),
                        profiles.end());
  if (brief.size() == profiles.size()) return;
  for (const Profile& profile : brief) {
    profiles[0].warnings.push_back(
        {"left_out", fmt::format("{} is left out, since it ends before --from.", profile.path)});
  }
  profiles.resize(profiles.size() - brief.size());
}

// Returns the view to show if the user chose none. Other tools expect the live heap.
ViewKind DefaultView(const Profile& profile, Format format) {
  if (!HasView(profile, ViewKind::kLive)) return ViewKind::kAllocated;
  if (!HasView(profile, ViewKind::kLeaks) || format == Format::kPprof || format == Format::kTable)
    return ViewKind::kLive;
  return ViewKind::kLeaks;
}

// An empty picture helps nobody, so it shows the live heap if no stack leaks.
bool MayShowLiveInstead(const ReportOptions& options, Format format) {
  return !options.view && !ShowsWarnings(format) && format != Format::kCollapsed;
}

// For collapsed stacks, -e has only said that they are no bytes.
std::optional<EventSet> EventsToShow(const std::vector<Profile>& profiles,
                                     const ReportOptions& options) {
  return profiles[0].events.Has(Event::kSamples) ? std::nullopt : options.events;
}

// A JFR file has the history of every event.
std::vector<Kind> KindsForJfr(const std::vector<Profile>& profiles,
                              const ReportContents& contents) {
  EventSet events;
  for (const Profile& profile : profiles) events = events | profile.events;
  events = contents.events.value_or(events);
  std::vector<Kind> kinds = contents.kinds;
  if (kinds.empty() && events.Has(Event::kMemory))
    kinds = KindsToShow({.events = format::kDefaultEvents}, {});
  for (const Event event : ListOf(events - format::kDefaultEvents)) kinds.push_back(KindOf(event));
  return kinds;
}

// Returns the event that takes the place of memory, if any.
std::optional<Event> ChooseEvent(const std::vector<Profile>& profiles, const ReportOptions& options,
                                 Format format) {
  EventSet recorded;
  for (const Profile& profile : profiles) recorded = recorded | profile.events;
  const EventSet events = EventsToShow(profiles, options).value_or(recorded);
  if (const EventSet missing = events - recorded; missing != EventSet{}) {
    throw Error("{} holds {}, but not {}", profiles[0].path, EventsText(recorded),
                EventsText(missing));
  }
  const bool has_memory = events.AnyStaysLive();
  const std::vector<Event> cumulative = ListOf(events - EventsWhere(&EventInfo::stays_live));
  if (!cumulative.empty() && !has_memory && (options.view || !options.selection.kinds.empty())) {
    throw Error("--view and --kind apply only to memory, and this report is of {}",
                EventsText(events));
  }
  if (ShowsAllEvents(format) || cumulative.empty()) return std::nullopt;
  if (options.events && std::popcount(events.bits) > 1) {
    throw Error("this format can show only one of {}: choose it with -e, or use text or json",
                EventsText(events));
  }
  if (has_memory) return std::nullopt;
  return cumulative[0];
}

ReportContents ChooseContents(const std::vector<Profile>& profiles, const ReportOptions& options,
                              Format format) {
  const ViewKind chosen = options.view.value_or(DefaultView(profiles[0], format));
  ReportContents contents = ContentsFor(format, chosen, profiles[0]);
  if (chosen == ViewKind::kLeaks && MayShowLiveInstead(options, format))
    contents.views.insert(ViewKind::kLive);
  contents.kinds = options.selection.kinds;
  contents.events = EventsToShow(profiles, options);
  contents.event = ChooseEvent(profiles, options, format);
  if (contents.kinds.empty() && options.events == EventSet::Of(Event::kAlloc))
    contents.kinds = {Kind::kJavaObject};
  if (format == Format::kJfr) contents.kinds = KindsForJfr(profiles, contents);
  for (const Profile& profile : profiles) {
    if (!profile.HasMemory()) continue;
    RequireView(profile, chosen);
    std::erase_if(contents.views, [&](ViewKind view) { return !HasView(profile, view); });
  }
  return contents;
}

}  // namespace

int ReportCommand(const ReportOptions& options) {
  const SelectionOptions& selection = options.selection;
  ReportOutput output(options.output, options.files);
  if (!options.source_folders.empty() && output.format() != Format::kText &&
      output.format() != Format::kHtml)
    throw Error("--source works only with the formats text and html");
  const Criteria criteria = ReadCriteria(options.analysis, selection.filters);
  StatusLine status;
  LeakGate gate(options.failing_bytes);
  ProfileLoader loader(options.analysis, selection.perf_map, status, options.events);
  std::vector<Profile> profiles =
      loader.Open(options.files, options.is_alone ? Scope::kProcess : Scope::kTree);
  LeaveOutThoseEndingBefore(selection.from, profiles);
  const CombinedReport::Request request{ChooseContents(profiles, options, output.format()),
                                        selection.from, selection.to,
                                        std::bind_front(&ProfileLoader::Complete, &loader)};
  CombinedReport combined(std::move(profiles), criteria, request);
  gate.Check(combined);
  status.Show("writing the report");
  Report& report = combined.report();
  if (report.chosen == ViewKind::kLeaks && MayShowLiveInstead(options, output.format()) &&
      std::ranges::all_of(report.verdict.suspects,
                          [](const Finding& leak) { return leak.series.empty(); })) {
    report.chosen = ViewKind::kLive;
  }
  report.is_by_thread = options.is_by_thread;
  if (!options.source_folders.empty()) AddSourceExcerpts(options.source_folders, report);
  const AnalysisOptions& naming = options.analysis;
  report.depends_on_options = options.is_alone || report.profile.time_range ||
                              !report.verdict.filter.empty() || !criteria.suppressions.empty() ||
                              !naming.sysroot.empty() || !naming.debug_folders.empty() ||
                              !naming.own_prefixes.empty() || !options.source_folders.empty();
  output.Write(report, status);
  if (!ShowsWarnings(output.format())) {
    if (report.view().stacks.empty() && report.chosen == ViewKind::kLeaks)
      PrintMessage(ConclusionText(report));
    for (const Warning& warning : report.verdict.warnings) PrintMessage("warning: " + warning.text);
  } else if (!options.output.path.empty() && options.output.path != "-") {
    // An option that has had no effect is best mended before the file is passed on.
    for (const Warning& warning : report.verdict.warnings) {
      if (warning.key == "no_source" || warning.key == "unmatched")
        PrintMessage("warning: " + warning.text);
    }
  }
  return gate.Conclude();
}

void ReportOnRecording(const std::string& recording, const OutputOptions& output,
                       const AnalysisOptions& analysis, bool is_by_thread) {
  const Process process = ReadRecording(recording).profile.process;
  const std::string path = ExpandName(output.path, process.program, process.pid);
  ReportCommand({.files = {recording},
                 .is_by_thread = is_by_thread,
                 .output = {output.format, path},
                 .analysis = analysis});
  if (!path.empty()) PrintMessage(fmt::format("wrote {}.", path));
}

}  // namespace seep
