#include "report/analyze/floor.h"

#include <algorithm>

namespace seep {
namespace {

constexpr size_t kMaxWindows = 32;
constexpr size_t kMomentsPerWindow = 2;

// The tooth that is open at the end may be this much higher, or longer, than any before it.
constexpr double kToothHeight = 1.5;
constexpr size_t kToothLength = 2;

// How many windows the curve stayed above this trough before it fell into it.
size_t ToothLength(std::span<const double> lows, const Fall& fall, size_t previous_trough) {
  size_t start = fall.trough;
  while (start > previous_trough && lows[start - 1] > lows[fall.trough]) --start;
  return fall.trough - start + 1;
}

// A curve that has fallen before is expected to fall again. Returns its last trough, and how far
// below its end the next one may lie.
Fall OpenTooth(std::span<const double> lows, size_t from) {
  for (double deepest = 0; (deepest = DeepestFall(lows, from)) > 0;) {
    size_t longest = 0;
    size_t trough = 0;
    for (const Fall& fall : FindFalls(lows, from, deepest / 2)) {
      longest = std::max(longest, ToothLength(lows, fall, trough));
      trough = fall.trough;
    }
    if (lows.size() - 1 - trough <= kToothLength * longest) {
      return {trough, std::min(lows.back() - lows[trough], kToothHeight * deepest)};
    }
    from = trough;  // those falls were one-offs; look for smaller ones since
  }
  return {lows.size() - 1, 0};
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

Floor ComputeFloor(const Timeline& timeline, const Curve& curve, size_t begin, size_t end) {
  const size_t windows = std::clamp<size_t>((end - begin) / kMomentsPerWindow, 1, kMaxWindows);
  const double start = timeline.seconds[begin];
  const double length = (timeline.seconds[end - 1] - start) / static_cast<double>(windows);
  Floor floor;
  size_t moment = begin;
  for (size_t window = 1; window <= windows; ++window) {
    const double limit = start + length * static_cast<double>(window);
    // A window without a tick, as when the process was stopped, takes the next one's value.
    size_t lowest = std::min(moment, end - 1);
    for (; moment < end && (timeline.seconds[moment] < limit || window == windows); ++moment) {
      if (curve.bytes(moment) < curve.bytes(lowest)) lowest = moment;
    }
    floor.lows.push_back(curve.bytes(lowest));
    floor.moments.push_back(lowest);
  }

  floor.level = floor.lows;
  const Fall open = OpenTooth(floor.lows, floor.after_start_up());
  const size_t from = floor.after_start_up();
  const bool falls_habitually =
      FindFalls(floor.lows, from, DeepestFall(floor.lows, from) / 4).size() >= 4;
  floor.confirmed = falls_habitually ? open.trough : floor.last();
  double least = floor.lows.back() - open.depth;
  for (size_t window = windows; window-- > 0;) {
    floor.level[window] = least = std::min(least, floor.lows[window]);
  }
  return floor;
}

}  // namespace seep
