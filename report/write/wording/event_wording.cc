#include "report/write/wording/event_wording.h"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "report/model/units.h"

namespace seep {

bool IsListedByFunction(Event event) {
  return InfoOf(event).is_periodic && InfoOf(event).leaf_noun.empty();
}

std::string CompletenessText(const EventSummary& summary, double whole) {
  const auto percent = [](double share) { return std::floor(1000 * share) / 10; };
  std::string text = fmt::format("{:.1f}% are complete", percent(summary.complete_share));
  if (summary.complete_java_share && summary.complete_java_share != summary.complete_share) {
    text += fmt::format(", {:.1f}% of those in Java code", percent(*summary.complete_java_share));
  }
  for (const char* lead = "; the rest: "; const Share& gap : summary.gaps) {
    const double share = 100 * gap.value / whole;
    text += fmt::format("{}{} {:.{}g}%", std::exchange(lead, ", "), gap.name, share,
                        share < 10 ? 2 : 3);
  }
  return text;
}

std::string CoverageText(const View& view) {
  constexpr double kFullCoverage = 0.9;
  constexpr double kLeastMissingNanos = 2e8;
  const double sampled = view.total.value;
  if (view.process_nanos - sampled < kLeastMissingNanos ||
      sampled >= kFullCoverage * view.process_nanos)
    return "";
  return fmt::format(
      "The samples cover {:.0f}% of the {} that the process used. Threads that end soon after "
      "they begin are missed, as are those that block every signal by a system call.",
      100 * sampled / view.process_nanos, FormatNanos(view.process_nanos));
}

std::string DeadlockTitle(const std::vector<View::Entry>& cycle) {
  return "Deadlock of " + FormatCount(static_cast<double>(cycle.size()), "thread");
}

std::string WaitText(const std::vector<View::Entry>& cycle, size_t at) {
  return fmt::format("{} waits for {}, which {} holds", cycle[at].thread,
                     cycle[at].stack->front()->function,
                     cycle.size() == 1 ? "it" : cycle[(at + 1) % cycle.size()].thread);
}

}  // namespace seep
