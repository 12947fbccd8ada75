#include "report/timeline/curve.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace seep {
namespace {

// Shutting down is a fall of a tenth or more in the last quarter of the run, with no recovery,
// after which the process soon exits.
constexpr double kShutdownSpan = 0.25;
constexpr double kShutdownFall = 0.1;
constexpr double kShutdownLinger = 0.1;

// A process is idle below a twentieth of its usual allocation rate.
constexpr double kIdleRate = 0.05;

// Values are interpolated between two censuses that are at most this share of the run apart.
constexpr double kLongestBridgedGap = 0.125;

// Copying a buffer takes no more than this share of the run.
constexpr double kLongestCopy = 0.1;
constexpr double kSmallestCopy = 1 << 20;

// The smallest leak is a tenth of the heap, within these bounds.
constexpr double kLeastSmallestLeak = 256 << 10;
constexpr double kMostSmallestLeak = 1 << 20;

// Returns whether the curve is briefly well above where it is just before and soon after.
bool IsSpike(const Curve& curve, size_t moment) {
  constexpr size_t kReach = 2;
  if (moment < kReach || moment + 1 == curve.size()) return false;
  const double before = std::min(curve.bytes(moment - 1), curve.bytes(moment - kReach));
  for (size_t after = moment + 1; after <= moment + kReach && after < curve.size(); ++after) {
    if (curve.bytes(after) >= 0.9 * before && curve.bytes(moment) > 1.2 * curve.bytes(after))
      return true;
  }
  return false;
}

size_t LastHighest(const Curve& curve, size_t from) {
  size_t highest = from;
  while (IsSpike(curve, highest)) ++highest;
  for (size_t moment = highest; moment < curve.size(); ++moment) {
    if (curve.bytes(moment) >= curve.bytes(highest) && !IsSpike(curve, moment)) highest = moment;
  }
  return highest;
}

// Takes the old copy of a growing buffer out of the curve. A buffer that grows by being copied is
// there twice for a moment, and the sudden growth brings on a tick. Freeing the old copy is neither
// a tooth nor the start of shutting down.
void DropOldCopies(const std::vector<double>& seconds, Curve& curve) {
  for (size_t first = 1; first < curve.size(); ++first) {
    const double jump = curve.bytes(first) - curve.bytes(first - 1);
    if (jump < curve.bytes(first) / 10 || jump < kSmallestCopy) continue;
    for (size_t after = first + 1;
         after < curve.size() && seconds[after] - seconds[first] <= kLongestCopy * seconds.back();
         ++after) {
      const double freed = curve.bytes(first) - curve.bytes(after);
      if (std::abs(freed) < jump / 10) continue;
      // The new copy is from a fifth larger to three times as large.
      if (freed >= jump / 3 && freed <= jump / 1.2)
        std::fill(&curve.live[first], &curve.live[after], curve.live[after]);
      break;
    }
  }
}

// Returns the last moment at which the heap is still near its top and allocating. A level heap has
// its top anywhere by chance, and is at work for as long as it allocates.
size_t EndOfLevel(const Curve& total, size_t top, double slack) {
  for (size_t moment = total.size() - 1; moment > top; --moment) {
    if (total.allocated[moment].value > total.allocated[moment - 1].value &&
        total.bytes(top) - total.bytes(moment) <= slack + 3 * total.ChangeError(top, moment)) {
      return moment - 1;
    }
  }
  return top;
}

// Returns the moment at which the process began to shut down.
size_t FindShutdown(const std::vector<double>& seconds, const Curve& total) {
  const size_t last = total.size() - 1;
  // Between the last two ticks, main's own variables went out of scope.
  const size_t at_least = last == 0 ? 0 : last - 1;
  const auto from = std::ranges::lower_bound(seconds, seconds.back() * (1 - kShutdownSpan));
  const size_t top = LastHighest(total, from - seconds.begin());
  const double fall = total.bytes(top) - total.bytes(last);
  if (fall <= kShutdownFall * total.bytes(top)) return at_least;

  size_t bottom = top;
  while (total.bytes(bottom) > total.bytes(last) + fall / 10) ++bottom;
  if (seconds.back() - seconds[bottom] > kShutdownLinger * seconds.back()) return at_least;
  for (size_t moment = top; moment < last; ++moment) {
    if (total.bytes(moment + 1) > total.bytes(moment) + fall / 10) return at_least;
  }
  return std::min(EndOfLevel(total, top, fall / 100), at_least);
}

// Returns the moment from which the process was idle, or the size of the curve if it never was.
size_t FindIdle(const std::vector<double>& seconds, const Curve& total, size_t end) {
  // What start-up allocates is not the usual rate.
  const size_t start = std::ranges::lower_bound(seconds, seconds[end] / 8) - seconds.begin();
  const auto rate = [&](size_t from) {
    return (total.allocated[end].value - total.allocated[from].value) /
           (seconds[end] - seconds[from]);
  };
  for (size_t moment = start; moment < end; ++moment) {
    if (rate(moment) <= kIdleRate * rate(start)) return moment;
  }
  return total.size();
}

// Interpolates one value for each census to one for each tick.
std::vector<double> AtTicks(const Profile& profile, std::span<const double> values) {
  std::vector<double> at_ticks;
  at_ticks.reserve(profile.ticks.size());
  for (size_t next = 1; const Tick& tick : profile.ticks) {
    while (next < values.size() && profile.censuses[next].seconds <= tick.seconds) ++next;
    double& value = at_ticks.emplace_back(values[next - 1]);
    if (next == values.size()) continue;
    // Across a long gap, interpolation would make one step look like steady growth.
    const double from = profile.censuses[next - 1].seconds;
    const double gap = profile.censuses[next].seconds - from;
    if (&tick == &profile.ticks.back()) {
      value = values.back();
    } else if (gap <= kLongestBridgedGap * profile.ticks.back().seconds && tick.seconds > from) {
      value += (values[next] - value) * (tick.seconds - from) / gap;
    }
  }
  return at_ticks;
}

}  // namespace

SeriesIds Without(SeriesIds members, SeriesIds removed) {
  std::ranges::sort(removed);
  std::erase_if(members,
                [&](uint32_t member) { return std::ranges::binary_search(removed, member); });
  return members;
}

size_t Midway(std::span<const double> seconds, size_t from, size_t to) {
  return std::ranges::lower_bound(seconds, (seconds[from] + seconds[to]) / 2) - seconds.begin();
}

size_t Timeline::MomentAt(double time) const {
  return std::max<ptrdiff_t>(std::ranges::upper_bound(seconds, time) - seconds.begin(), 1) - 1;
}

double Curve::ChangeError(size_t from, size_t to) const {
  const Series::Point later{0, live[to], allocated[to]};
  return std::sqrt(std::max(0.0, later.GrowthSince({0, live[from], allocated[from]}).variance));
}

std::vector<Series::Point> PointsFromCensuses(const Profile& profile,
                                              std::span<const double> values) {
  std::vector<Series::Point> points;
  Series::Point point;
  for (const double bytes : AtTicks(profile, values)) {
    point.allocated.value += std::max(0.0, bytes - point.live.value);
    if (std::exchange(point.live.value, bytes) != bytes) points.push_back(point);
    ++point.tick;
  }
  return points;
}

Curves::Curves(const Profile& profile, std::span<const Series* const> series,
               const std::vector<SeriesIds>& totals)
    : profile_(profile), series_(series) {
  for (uint32_t index = 0; const Tick& tick : profile.ticks) {
    moment_of_tick_.push_back(timeline_.ticks.size());
    if (!tick.is_peak) {
      timeline_.ticks.push_back(index);
      timeline_.seconds.push_back(tick.seconds);
      timeline_.resident_bytes.push_back(static_cast<double>(tick.resident_bytes));
    }
    ++index;
  }
  for (const Series* each : series) peaks_.push_back(each->PeakValue());
  timeline_.may_be_sparse = profile.import.has_value();
  timeline_.began_late = profile.process.began_late;
  timeline_.omits_start = profile.import || profile.OmitsStart();
  if (timeline_.ticks.empty()) return;

  std::vector<Curve> sums;
  timeline_.shutdown = timeline_.ticks.size() - 1;
  for (const SeriesIds& members : totals) {
    sums.push_back(SumToEnd(members));
    if (profile.process.ending != Process::Ending::kExited) continue;
    timeline_.shutdown = std::min(timeline_.shutdown, FindShutdown(timeline_.seconds, sums.back()));
  }
  // Most of the heap of a late recording is older than it, and has no samples.
  double held = timeline_.began_late ? timeline_.resident_bytes[0] : 0;
  for (const Curve& sum : sums) held += sum.bytes(timeline_.shutdown);
  timeline_.smallest_leak = std::clamp(held / 10, kLeastSmallestLeak, kMostSmallestLeak);
  timeline_.idle = FindIdle(timeline_.seconds, sums[0], timeline_.shutdown);
}

Curve Curves::SumToEnd(std::span<const uint32_t> series) const {
  const size_t moments = timeline_.ticks.size();
  Curve curve{std::vector<Amount>(moments), std::vector<Amount>(moments)};
  for (const uint32_t index : series) {
    Series::Point previous;
    for (const Series::Point& point : series_[index]->points) {
      curve.live[moment_of_tick_[point.tick]] += point.live - previous.live;
      curve.allocated[moment_of_tick_[point.tick]] += point.allocated - previous.allocated;
      previous = point;
    }
  }
  for (size_t moment = 1; moment < moments; ++moment) {
    curve.live[moment] += curve.live[moment - 1];
    curve.allocated[moment] += curve.allocated[moment - 1];
  }
  if (!timeline_.may_be_sparse) DropOldCopies(timeline_.seconds, curve);
  return curve;
}

Curve Curves::Sum(std::span<const uint32_t> series) const {
  return WithoutShutdown(SumToEnd(series));
}

Curve Curves::FromCensuses(std::span<const double> values) const {
  const Series series{.points = PointsFromCensuses(profile_, values)};
  return Over(std::array{&series}).Sum(std::array{0U});
}

Curves Curves::Over(std::span<const Series* const> series) const {
  Curves other = *this;
  other.series_ = series;
  other.peaks_.clear();
  for (const Series* each : series) other.peaks_.push_back(each->PeakValue());
  return other;
}

Curve Curves::WithoutShutdown(Curve curve) const {
  if (curve.size() == 0) return curve;
  const size_t size = LastHighest(curve, timeline_.shutdown) + 1;
  // A fall of under 1% is not a shutdown. The highest tick just caught a short-lived block.
  if (curve.live.back().value >= 0.99 * curve.bytes(size - 1)) return curve;
  curve.live.resize(size);
  curve.allocated.resize(size);
  return curve;
}

double Curves::BytesAt(const SeriesIds& series, size_t moment) const {
  double bytes = 0;
  for (const uint32_t index : series)
    bytes += series_[index]->At(timeline_.ticks[moment]).live.value;
  return bytes;
}

double Curves::Bound(std::span<const uint32_t> series) const {
  double bound = 0;
  for (const uint32_t index : series) bound += peaks_[index];
  return bound;
}

}  // namespace seep
