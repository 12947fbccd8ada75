#include "report/verdict/floor.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "report/verdict/parameters.h"

namespace seep {
namespace {

// The most ticks that are read for the lows. The guest writes one every 1/256 of the run's age,
// with jitter.
constexpr double kMostReadings = 512;

// Returns the last trough of the falls that are still expected, and the depth of the deepest. A
// fall is no longer expected once the curve has gone without one for far longer than any tooth
// lasted.
Fall ExpectedFall(std::span<const double> lows, size_t from) {
  for (double deepest = 0; (deepest = DeepestFall(lows, from)) > 0;) {
    size_t longest_tooth = 0;
    size_t trough = 0;
    for (const Fall& fall : FindFalls(lows, from, deepest / 2)) {
      size_t start = fall.trough;
      while (start > trough && lows[start - 1] > lows[fall.trough]) --start;
      longest_tooth = std::max(longest_tooth, fall.trough - (trough > 0 ? trough : start) + 1);
      trough = fall.trough;
    }
    const auto since = static_cast<double>(lows.size() - 1 - trough);
    if (since <= kPatience * static_cast<double>(longest_tooth)) return {trough, deepest};
    from = trough;
  }
  return {lows.size() - 1, 0};
}

void FindLows(const Timeline& timeline, const Curve& curve, size_t end, Floor& floor) {
  const bool is_sparse = timeline.may_be_sparse && end < kWindows;
  const size_t windows = is_sparse ? end : std::clamp<size_t>(end / 3, 1, kWindows);
  const double start = timeline.seconds[0];
  const double length = (timeline.seconds[end - 1] - start) / static_cast<double>(windows);
  // Early ticks are closer together, and the least of more values is lower, which would look like
  // growth. So no window is read more closely than the last ones can be.
  const double spacing = length * static_cast<double>(windows) / kMostReadings;
  double next = start;
  for (size_t window = 1, moment = 0; window <= windows; ++window) {
    const double limit = start + length * static_cast<double>(window);
    // A window without a tick, as when the process was stopped, takes the next one's value.
    size_t lowest = is_sparse ? window - 1 : std::min(moment, end - 1);
    for (; !is_sparse && moment < end && (timeline.seconds[moment] < limit || window == windows);
         ++moment) {
      if (timeline.seconds[moment] < next) continue;
      next = timeline.seconds[moment] + spacing;
      if (curve.bytes(moment) < curve.bytes(lowest)) lowest = moment;
    }
    floor.lows.push_back(curve.bytes(lowest));
    floor.moments.push_back(lowest);
  }
}

}  // namespace

double DeepestFall(std::span<const double> values, size_t from) {
  double highest = values[from];
  double deepest = 0;
  for (const double value : values.subspan(from)) {
    highest = std::max(highest, value);
    deepest = std::max(deepest, highest - value);
  }
  return deepest;
}

std::vector<Fall> FindFalls(std::span<const double> values, size_t from, double threshold) {
  std::vector<Fall> falls;
  double top = values[from];
  bool falling = false;
  for (size_t at = from + 1; at < values.size(); ++at) {
    const double value = values[at];
    if (falling && value < values[falls.back().trough]) {
      falls.back() = {at, top - value};
    } else if (falling && value > values[falls.back().trough] + threshold) {
      falling = false;
      top = value;
    } else if (!falling && top - value > threshold) {
      falling = true;
      falls.push_back({at, top - value});
    } else if (!falling) {
      top = std::max(top, value);
    }
  }
  return falls;
}

double Slope(std::span<const double> times, std::span<const double> values) {
  const double mean = std::reduce(times.begin(), times.end()) / static_cast<double>(times.size());
  double spread = 0;
  double covariation = 0;
  for (size_t at = 0; at < times.size(); ++at) {
    spread += (times[at] - mean) * (times[at] - mean);
    covariation += (times[at] - mean) * values[at];
  }
  return spread > 0 ? covariation / spread : 0;
}

double TrendScore(std::span<const double> values) {
  constexpr size_t kFewestValues = 12;
  if (values.size() < kFewestValues) return 0;
  const auto count = static_cast<double>(values.size());
  std::vector<double> times(values.size());
  std::iota(times.begin(), times.end(), -(count - 1) / 2);
  const double slope = Slope(times, values);
  const double mean = std::reduce(values.begin(), values.end()) / count;
  double squares = 1;
  double neighbours = 0;
  for (double previous = 0; const double& value : values) {
    const double residual = value - mean - slope * times[&value - values.data()];
    squares += residual * residual;
    neighbours += residual * std::exchange(previous, residual);
  }
  const double correlation = std::max(0.0, neighbours / squares);
  const double independent = count * (1 - correlation) / (1 + correlation);
  if (independent < count / 4) return 0;
  return slope * count * std::sqrt(std::max(0.0, independent - 2) / 12 / (squares / count));
}

Floor ComputeFloor(const Timeline& timeline, const Curve& curve, size_t end) {
  Floor floor;
  FindLows(timeline, curve, end, floor);
  // The first of a few dumps may be from the midst of start-up, but three gains need four dumps.
  floor.after_start_up =
      std::max<size_t>(floor.size() > kFewestGains + 1 ? 1 : 0,
                       static_cast<size_t>(kStartUpShare * static_cast<double>(floor.size())));
  const Fall expected = ExpectedFall(floor.lows, floor.after_start_up);
  floor.noise = expected.depth;
  floor.level = floor.lows;
  double least = std::max(floor.lows[expected.trough], floor.lows.back() - kPatience * floor.noise);
  for (size_t window = floor.size(); window-- > 0;) {
    floor.level[window] = least = std::min(least, floor.lows[window]);
    if (least == floor.lows[window]) floor.confirmed = std::max(floor.confirmed, window);
  }
  return floor;
}

}  // namespace seep
