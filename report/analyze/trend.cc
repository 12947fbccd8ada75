#include "report/analyze/trend.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "report/analyze/floor.h"
#include "report/analyze/line_fit.h"
#include "report/analyze/rise.h"
#include "report/analyze/sparse_trend.h"

namespace seep {
namespace {

constexpr double kShortestRunSeconds = 1;
constexpr size_t kFewestMoments = 16;
constexpr size_t kFewestDumps = 3;
constexpr size_t kFewestDumpsForFloor = 32;

// Where a leak may have begun, as shares of the run.
constexpr std::array kStarts = {1. / 8, 5. / 16, 1. / 2, 11. / 16, 13. / 16};

// In a long run, growth for this long is sustained though it is a small share of the whole.
constexpr double kLongSeconds = 600;
constexpr double kSmallestBurst = 16 << 20;

double Highest(const Curve& curve, size_t end) {
  double highest = 0;
  for (size_t moment = 0; moment < end; ++moment) highest = std::max(highest, curve.bytes(moment));
  return highest;
}

Trend Describe(Shape shape, const Timeline& timeline, const Floor& floor, const Rise& rise) {
  std::vector<double> times;
  for (const size_t moment : std::span(floor.moments).subspan(rise.onset())) {
    times.push_back(timeline.seconds[moment]);
  }
  // While a curve is level, its low is at the start of the window, but growth began near the end.
  const size_t skipped = times.size() > 4 && !rise.IsInSteps() ? 1 : 0;
  const double slope = FitLine(std::span(times).subspan(skipped),
                               std::span(floor.lows).subspan(rise.onset() + skipped))
                           .slope;
  const bool is_late =
      floor.level[rise.onset()] - floor.level[floor.after_start_up()] < rise.bytes() / 10 &&
      rise.onset() > floor.size() / 4 && !rise.IsInSteps();
  return {shape,   rise.bytes(),     floor.moments[rise.onset()],
          is_late, rise.IsInSteps(), std::max(slope, 0.0)};
}

bool IsLeak(const Rise& rise) {
  return rise.IsSignificant() && rise.IsSustained() && rise.IsOngoing() && rise.KeepsPace() &&
         rise.IsAboveNoise();
}

std::optional<Trend> FindLeak(const Timeline& timeline, const Curve& curve, const Floor& floor) {
  for (const double start : kStarts) {
    const Rise rise(timeline, curve, floor,
                    static_cast<size_t>(start * static_cast<double>(floor.size())));
    if (IsLeak(rise)) return Describe(Shape::kGrowing, timeline, floor, rise);
  }
  // The last three steps of a buffer that doubles may reach back into start-up.
  const Rise rise(timeline, curve, floor, floor.after_start_up() / 2);
  if (rise.Doubles() && IsLeak(rise)) return Describe(Shape::kGrowing, timeline, floor, rise);
  return std::nullopt;
}

// Looks at the last quarter of a long run as a run of its own, if it goes far above all before it.
std::optional<Trend> FindRecentLeak(const Timeline& timeline, const Curve& curve, size_t end) {
  const double last = timeline.seconds[end - 1];
  const size_t begin =
      std::ranges::lower_bound(timeline.seconds, last * 3 / 4) - timeline.seconds.begin();
  if (end < begin + kFewestMoments || curve.bytes(end - 1) < 2 * Highest(curve, begin)) {
    return std::nullopt;
  }
  std::optional<Trend> trend = FindLeak(timeline, curve, ComputeFloor(timeline, curve, begin, end));
  if (!trend || last - timeline.seconds[trend->onset] < kLongSeconds) return std::nullopt;
  trend->is_late = true;
  return trend;
}

// A burst too recent for the floor to show, such as the one that brought the OOM killer.
std::optional<Trend> FindBurst(const Timeline& timeline, const Curve& curve, const Floor& floor) {
  const size_t last = curve.size() - 1;
  const size_t before = floor.moments[floor.last() - std::max<size_t>(1, floor.size() / 8)];
  const double growth = curve.bytes(last) - Highest(curve, before + 1);
  if (growth <
      std::max({kSmallestBurst, curve.bytes(last) / 2, 4 * curve.ChangeError(before, last)})) {
    return std::nullopt;
  }
  size_t onset = last;
  while (curve.bytes(onset) > curve.bytes(last) - 0.98 * growth) --onset;
  const double seconds = timeline.seconds[last] - timeline.seconds[onset];
  return Trend{Shape::kGrewLately, growth, onset, true, false, seconds > 0 ? growth / seconds : 0};
}

std::optional<Trend> FindUndecided(const Timeline& timeline, const Curve& curve,
                                   const Floor& floor) {
  const Rise whole(timeline, curve, floor, floor.after_start_up());
  if ((whole.IsSignificant() ? whole.MayBeHiddenByNoise() : whole.MayBeHiddenBySampling()) ||
      whole.TroughsClimb()) {
    return Describe(Shape::kUneven, timeline, floor, whole);
  }
  const Rise recent(timeline, curve, floor, floor.last() - floor.size() / 4);
  const size_t lately = floor.last() - std::max<size_t>(1, floor.size() / 10);
  const bool still_rising = floor.level.back() - floor.level[lately] >= recent.bytes() / 5;
  if (!recent.IsSignificant() || !still_rising || !recent.IsAboveNoise() ||
      recent.bytes() < floor.level.back() / 25) {
    return FindBurst(timeline, curve, floor);
  }
  const bool slowing = whole.IsSustained() && !whole.KeepsPace();
  return Describe(slowing ? Shape::kSlowing : Shape::kGrewLately, timeline, floor, recent);
}

Shape SteadyShape(const Timeline& timeline, const Curve& curve, const Floor& floor) {
  const size_t start = floor.moments[floor.after_start_up()];
  std::vector<double> bytes;
  bytes.reserve(curve.size());
  for (const Amount& amount : curve.live) bytes.push_back(amount.bytes);
  const double top = *std::max_element(bytes.begin() + static_cast<ptrdiff_t>(start), bytes.end());
  const double threshold = std::max(
      top / 4, 6 * std::sqrt(std::ranges::max(curve.live, {}, &Amount::variance).variance));
  const std::vector<Fall> falls = FindFalls(bytes, start, threshold);
  if (!falls.empty()) {
    const bool recovered =
        falls.size() > 1 ||
        bytes.back() > std::min(bytes[start], bytes[falls[0].trough]) + threshold;
    return recovered ? Shape::kCyclic : Shape::kShrinking;
  }

  const Rise rise(timeline, curve, floor, 0);
  const double after_start_up = floor.lows.back() - floor.lows[floor.after_start_up()];
  if (rise.IsSustained() && rise.bytes() > floor.lows.back() / 4) return Shape::kLevelled;
  if (after_start_up > floor.lows.back() / 4) return Shape::kStepped;
  const bool turns_over = curve.allocated.back().bytes - curve.allocated[start].bytes > top / 2;
  return turns_over ? Shape::kLevelled : Shape::kStartUp;
}

}  // namespace

bool IsLongEnoughToJudge(const Timeline& timeline) {
  if (timeline.may_be_sparse) return timeline.ticks.size() >= kFewestDumps;
  return timeline.shutdown + 1 >= kFewestMoments &&
         timeline.seconds[timeline.shutdown] >= kShortestRunSeconds;
}

Trend Classify(const Timeline& timeline, const Curve& curve) {
  if (timeline.may_be_sparse && curve.size() < kFewestDumpsForFloor)
    return ClassifySparse(timeline, curve);
  const Floor floor = ComputeFloor(timeline, curve, 0, curve.size());
  if (auto trend = FindLeak(timeline, curve, floor)) return *trend;
  // Growth that went on for as long as there was work.
  const size_t busy = timeline.idle + 1;
  if (busy < curve.size() && busy >= kFewestMoments &&
      curve.live.back().bytes >= 0.9 * curve.bytes(busy)) {
    if (auto trend = FindLeak(timeline, curve, ComputeFloor(timeline, curve, 0, busy))) {
      return *trend;
    }
  }
  if (auto trend = FindRecentLeak(timeline, curve, curve.size())) return *trend;
  if (auto trend = FindUndecided(timeline, curve, floor)) return *trend;
  return {SteadyShape(timeline, curve, floor)};
}

}  // namespace seep
