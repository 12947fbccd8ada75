#include <filesystem>

#include "report/commands/commands.h"
#include "report/compare/compare.h"
#include "report/console/messages.h"
#include "report/load/profile_loader.h"
#include "report/model/error.h"
#include "report/timeline/time_range.h"

namespace seep {

namespace {

// Both events that stay live are compared together, unless -e chooses the one of Java's objects.
Event ChooseComparedEvent(const Profile& before, const Profile& after, const DiffOptions& options) {
  const EventSet common = before.events & after.events;
  const bool has_memory = before.HasMemory() && after.HasMemory();
  std::vector<Event> events = ListOf(options.events.value_or(common));
  if (common == EventSet::Of(Event::kSamples)) return Event::kSamples;
  if (!options.events && has_memory) events = {Event::kMemory};
  if (options.events && events.size() > 1) throw Error("seep diff compares one event at a time");
  if (events.empty() || (options.events && !common.Has(events[0]))) {
    throw Error("{} holds {}, and {} holds {}: there is nothing to compare{}", before.path,
                EventsText(before.events), after.path, EventsText(after.events),
                options.events ? " for " + EventsText(*options.events) : "");
  }
  if (events[0] != Event::kMemory && !options.selection.kinds.empty())
    throw Error("--kind applies only to memory, and this diff is of {}", format::NameOf(events[0]));
  for (const Profile* profile : {&before, &after}) {
    if (StaysLive(events[0]) && !HasView(*profile, ViewKind::kLive))
      throw Error("{} says only what was allocated, not what is live", profile->path);
  }
  return events[0];
}

}  // namespace

int DiffCommand(const DiffOptions& options) {
  const SelectionOptions& selection = options.selection;
  const std::string& later_path = options.after.empty() ? options.before : options.after;
  ReportOutput output(options.output, {options.before, later_path});
  StatusLine status;
  ProfileLoader inputs(options.analysis, selection.perf_map, status, options.events);
  Profile before = CutToRange(inputs.Load(options.before), "", selection.from);
  Profile after = CutToRange(inputs.Load(later_path), "", selection.to);
  // Collapsed stacks that were only guessed to be samples are bytes, if the other file is.
  for (const auto& [one, other] : {std::pair(&before, &after), {&after, &before}}) {
    const bool is_guessed = std::ranges::count(one->warnings, "unit_guessed", &Warning::key) > 0;
    if (is_guessed && other->HasMemory() && std::filesystem::is_regular_file(one->path))
      *one = ProfileLoader(options.analysis, selection.perf_map, status, format::kDefaultEvents)
                 .Load(one->path);
  }
  const Event event = ChooseComparedEvent(before, after, options);
  if (before.IsInspection() != after.IsInspection()) {
    throw Error(
        "only {} was written by seep inspect, and so has holders in place of stacks: compare two "
        "inspections, or two recordings",
        (before.IsInspection() ? before : after).path);
  }

  status.Show("comparing");
  AttributedProfile first(before, options.analysis.own_prefixes);
  AttributedProfile second(after, options.analysis.own_prefixes);
  const std::vector<Warning> first_unmatched = FilterStacks(selection.filters, first);
  const std::vector<Warning> second_unmatched = FilterStacks(selection.filters, second);
  Difference difference = Compare(first, second, selection.kinds, event);
  std::ranges::copy_if(
      first_unmatched, std::back_inserter(difference.warnings),
      [&](const Warning& warning) { return std::ranges::count(second_unmatched, warning) > 0; });
  CountRepeats(difference.warnings);
  difference.filter = DescribeFilters(selection.filters);
  output.Write(difference, status);
  if (!ShowsWarnings(output.format())) {
    for (const Warning& warning : difference.warnings) PrintMessage("warning: " + warning.text);
  }
  return 0;
}

}  // namespace seep
