#include "report/analyze/turnover.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/analyze/line_fit.h"

namespace seep {
namespace {

// The memory that a site of this kind would add to. What was mapped before the start has no owner.
double Whole(const Census& census, Kind kind, bool is_counted) {
  if (is_counted) return *census.heap_counted;
  if (kind == Kind::kThread) return census.held[Census::kStacks];
  if (kind == Kind::kFile) return census.areas;
  const double unowned = census.held[Census::kUnknown] + census.swapped;
  if (kind == Kind::kMalloc) return unowned + census.held[Census::kAllocator] + census.heap_absent;
  return unowned + census.held[Census::kMappings] + census.held[Census::kSharedMemory];
}

}  // namespace

void WeighTurnover(const Subject& subject, size_t onset, Finding& finding) {
  const Kind kind = finding.site.kind;
  const std::vector<Census>& censuses = subject.profile.censuses;
  const size_t first = subject.CensusAt(subject.curves.timeline().ticks[onset]).value_or(0);
  size_t last = subject.CensusAt(finding.last_tick).value_or(0);
  // A carried count takes the samples' growth for real, which is what is in question.
  if (kind == Kind::kMalloc && last > first && censuses[last].count_is_carried) --last;
  if (last <= first) {
    finding.shape = Shape::kMayBeReplacing;
    finding.notes.emplace_back(
        "Without a ledger, it may only replace memory that was allocated before the recording "
        "began.");
    return;
  }
  const bool is_counted =
      kind == Kind::kMalloc &&
      std::all_of(&censuses[first], &censuses[last] + 1,
                  [](const Census& census) { return census.heap_counted.has_value(); });
  const std::vector<Usage> usage = subject.SumUsage(finding.series);
  std::vector<double> times;
  std::vector<double> whole;
  std::vector<double> own;
  for (size_t index = first; index <= last; ++index) {
    times.push_back(censuses[index].seconds);
    whole.push_back(Whole(censuses[index], kind, is_counted));
    own.push_back(kind == Kind::kFile ? usage[index].areas : usage[index].held());
  }
  const double own_rate =
      kind == Kind::kMalloc ? finding.bytes_per_second : FitLine(times, own).slope;
  const double whole_rate = FitLine(times, whole).slope;
  if (own_rate <= 0) return;
  if (whole_rate >= own_rate / 2) {
    // A cache may have filled up first.
    const size_t middle = Midway(times, 0, times.size() - 1);
    const auto [least, most] = std::ranges::minmax(std::span(whole).subspan(middle));
    if (times.size() - middle < 3 || most - least >= own_rate * (times.back() - times[middle]) / 8)
      return;
    finding.shape = Shape::kMayBeReplacing;
    finding.notes.emplace_back(
        "Memory of this kind as a whole has stopped growing. So this now replaces other memory, or "
        "fills space that was free.");
    return;
  }

  // Without the allocator's count, a leak that fills free space looks the same.
  const bool is_level = whole_rate < own_rate / 8;
  finding.shape = is_level && (is_counted || kind != Kind::kMalloc) ? Shape::kReplacing
                                                                    : Shape::kMayBeReplacing;
  finding.notes.push_back(fmt::format(
      "{} as a whole {}. So {} replaces memory from before the recording began, or fills space "
      "that was free.",
      kind == Kind::kMalloc ? "The heap" : "Memory of this kind",
      is_level ? "did not grow" : fmt::format("grew {:.0f}% as fast", 100 * whole_rate / own_rate),
      is_level ? "this" : "most of this"));
}

}  // namespace seep
