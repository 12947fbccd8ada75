#include "report/analyze/curve.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace seep {
namespace {

// Shutting down is a fall of a tenth or more in the last quarter of the run, with no recovery,
// after which the process soon exits.
constexpr double kShutdownSpan = 0.25;
constexpr double kShutdownFall = 0.1;
constexpr double kShutdownLinger = 0.1;

// Idle is under a twentieth of the usual allocation rate. A process that idles for longer than this
// has shown that it stays level.
constexpr double kIdleRate = 0.05;
constexpr double kLongestIdle = 0.3;

Amount Difference(const Amount& a, const Amount& b) {
  return {a.bytes - b.bytes, a.blocks - b.blocks, a.variance - b.variance};
}

size_t LastHighest(const Curve& curve, size_t from) {
  size_t highest = from;
  for (size_t moment = from; moment < curve.size(); ++moment) {
    if (curve.bytes(moment) >= curve.bytes(highest)) highest = moment;
  }
  return highest;
}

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
  return std::min(top, at_least);
}

size_t FindIdle(const std::vector<double>& seconds, const Curve& total, size_t end) {
  // What start-up allocates is not the usual rate.
  const size_t start = std::ranges::lower_bound(seconds, seconds[end] / 8) - seconds.begin();
  const auto rate = [&](size_t from) {
    return (total.allocated[end].bytes - total.allocated[from].bytes) /
           (seconds[end] - seconds[from]);
  };
  for (size_t moment = start; moment < end; ++moment) {
    if (rate(moment) > kIdleRate * rate(start)) continue;
    return seconds[moment] >= (1 - kLongestIdle) * seconds[end] ? moment : total.size();
  }
  return total.size();
}

}  // namespace

double Curve::ChangeError(size_t from, size_t to) const {
  const double either = live[from].variance + live[to].variance;
  const double added = allocated[to].variance - allocated[from].variance;
  const double removed = added - (live[to].variance - live[from].variance);
  return std::sqrt(std::max(0.0, std::min(either, added + removed)));
}

Curves::Curves(const Profile& profile) : profile_(profile) {
  for (uint32_t index = 0; const Tick& tick : profile.ticks) {
    moment_of_tick_.push_back(timeline_.ticks.size());
    if (!tick.is_peak) {
      timeline_.ticks.push_back(index);
      timeline_.seconds.push_back(tick.seconds);
      timeline_.resident_bytes.push_back(static_cast<double>(tick.resident_bytes));
    }
    ++index;
  }
  for (const Series& series : profile.series) {
    double& peak = peaks_.emplace_back();
    for (const Series::Point& point : series.points) peak = std::max(peak, point.live.bytes);
  }
  if (timeline_.ticks.empty()) return;

  std::vector<uint32_t> all(profile.series.size());
  std::iota(all.begin(), all.end(), 0);
  const Curve total = SumToEnd(all);
  const bool exited = profile.process.ending == Process::Ending::kExited;
  timeline_.shutdown = exited ? FindShutdown(timeline_.seconds, total) : total.size() - 1;
  timeline_.smallest_leak =
      std::clamp(total.bytes(timeline_.shutdown) / 10, 256. * 1024, 1024. * 1024);
  timeline_.idle = FindIdle(timeline_.seconds, total, timeline_.shutdown);
}

Curve Curves::SumToEnd(std::span<const uint32_t> series) const {
  const size_t moments = timeline_.ticks.size();
  Curve curve{std::vector<Amount>(moments), std::vector<Amount>(moments)};
  for (const uint32_t index : series) {
    Series::Point previous;
    for (const Series::Point& point : profile_.series[index].points) {
      curve.live[moment_of_tick_[point.tick]] += Difference(point.live, previous.live);
      curve.allocated[moment_of_tick_[point.tick]] +=
          Difference(point.allocated, previous.allocated);
      previous = point;
    }
  }
  for (size_t moment = 1; moment < moments; ++moment) {
    curve.live[moment] += curve.live[moment - 1];
    curve.allocated[moment] += curve.allocated[moment - 1];
  }
  return curve;
}

Curve Curves::Sum(std::span<const uint32_t> series) const {
  Curve curve = SumToEnd(series);
  if (curve.size() == 0) return curve;
  const size_t size = LastHighest(curve, timeline_.shutdown) + 1;
  curve.live.resize(size);
  curve.allocated.resize(size);
  return curve;
}

double Curves::Bound(std::span<const uint32_t> series) const {
  double bound = 0;
  for (const uint32_t index : series) bound += peaks_[index];
  return bound;
}

}  // namespace seep
