#include "report/verdict/assessment.h"

#include <algorithm>

#include "report/verdict/loss.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

// Returns the trend of thread stacks, for which the number of threads must grow too. Pools start a
// few threads as they go, and each has megabytes of stack.
Trend TrendInThreads(const Timeline& timeline, const Curve& curve, const Growth& growth) {
  const auto gained_since = [&](size_t moment) {
    return curve.live.back().count - curve.live[moment].count;
  };
  // The threads that a pool starts with are not growth, so the later half of the run must have its
  // share.
  const double lately = gained_since(Midway(timeline.seconds, 0, curve.size() - 1));
  const double gained =
      std::min(gained_since(growth.onset), growth.trend == Trend::kPaused ? lately : 2 * lately);
  if (!Grows(growth.trend) || gained >= kFewestThreads) return growth.trend;
  return growth.trend == Trend::kRising && gained > kFewestGains ? Trend::kUneven : Trend::kStepped;
}

Growth ChooseGrowth(const Growth& of_floor, const std::optional<Survival>& survival) {
  if (!survival || !survival->survivors) return of_floor;
  const Survivors& survivors = *survival->survivors;
  // Where little is freed, the curve is the more exact, and is up to date.
  if (survivors.freed_share < kFewShare) return of_floor;
  // A long idle time clears what may have been a cache, but not blocks that outlived others like
  // them.
  if (survivors.bytes_per_second == 0 && !survivors.outlive_their_kind) return of_floor;
  return {.trend = Trend::kRising,
          .bytes = survivors.bytes,
          .recent_bytes = survivors.bytes / 2,
          .bytes_per_second = survivors.bytes_per_second,
          .onset = survivors.onset,
          .is_late = survivors.is_late,
          .bytes_at_recent_pace = survivors.bytes};
}

}  // namespace

Assessment Assess(const AttributedProfile& attributed, const SeriesIds& members) {
  const Timeline& timeline = attributed.curves.timeline();
  Assessment assessment{attributed.curves.Sum(members)};
  // What is measured by its pages has no ages for those.
  const bool has_ages = attributed.attributions[members[0]].kind != Kind::kMemoryFile &&
                        std::ranges::none_of(members, [&](uint32_t index) {
                          return attributed.IsMeasuredByPages(index);
                        });
  if (has_ages && IsLongEnoughForVerdict(timeline))
    assessment.survival = EstimateSurvival(attributed, members, assessment.curve);
  assessment.growth = ChooseGrowth(EstimateGrowth(timeline, assessment.curve), assessment.survival);
  if (attributed.attributions[members[0]].kind == Kind::kThread)
    assessment.growth.trend = TrendInThreads(timeline, assessment.curve, assessment.growth);
  assessment.loss = EstimateLoss(attributed, members, assessment);
  return assessment;
}

}  // namespace seep
