#include "report/commands/commands.h"
#include "report/compare/compare.h"
#include "report/console/messages.h"
#include "report/load/profile_loader.h"
#include "report/model/error.h"
#include "report/timeline/time_range.h"

namespace seep {

int DiffCommand(const DiffOptions& options) {
  const SelectionOptions& selection = options.selection;
  const std::string& later_path = options.after.empty() ? options.before : options.after;
  ReportOutput output(options.output, {options.before, later_path});
  StatusLine status;
  ProfileLoader inputs(options.analysis, selection.perf_map, status);
  const auto load = [&](const std::string& path, const std::string& moment) {
    Profile profile = inputs.Load(path);
    RequireMemory(profile);
    if (!HasView(profile, ViewKind::kLive))
      throw Error("{} says only what was allocated, not what is live", path);
    return CutToRange(std::move(profile), "", moment);
  };
  const Profile before = load(options.before, selection.from);
  const Profile after = load(later_path, selection.to);
  if (before.IsInspection() != after.IsInspection()) {
    throw Error(
        "only {} is of seep inspect, which has holders in place of stacks: compare two of a kind",
        (before.IsInspection() ? before : after).path);
  }

  status.Show("comparing");
  AttributedProfile first(before, options.analysis.own_prefixes);
  AttributedProfile second(after, options.analysis.own_prefixes);
  const std::vector<Warning> first_unmatched = FilterStacks(selection.filters, first);
  const std::vector<Warning> second_unmatched = FilterStacks(selection.filters, second);
  Difference difference = Compare(first, second, selection.kinds);
  std::ranges::copy_if(
      first_unmatched, std::back_inserter(difference.warnings),
      [&](const Warning& warning) { return std::ranges::count(second_unmatched, warning) > 0; });
  difference.filter = DescribeFilters(selection.filters);
  output.Write(difference, status);
  if (!ShowsWarnings(output.format())) {
    for (const Warning& warning : difference.warnings) PrintMessage("warning: " + warning.text);
  }
  return 0;
}

}  // namespace seep
