// The floor of a curve is the memory that it has not given back, and is not expected to. The trend
// is estimated on the floor.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "report/timeline/curve.h"

namespace seep {

// The run is cut into windows of equal length. If it has only a few heap dumps, each is a window.
struct Floor {
  std::vector<double> lows;     // the least in each window, which removes churn and spikes
  std::vector<size_t> moments;  // the moment of each low
  // The least of the lows from each window on, so it never falls. A curve that has fallen before is
  // expected to fall again, so the tooth that is open at the end does not count.
  std::vector<double> level;
  size_t after_start_up = 0;  // the first window after start-up
  size_t confirmed = 0;       // the last window before the open tooth
  double noise = 0;           // the depth of the falls that are still expected

  size_t size() const { return lows.size(); }
  size_t last() const { return lows.size() - 1; }
};

// Computes the floor over the moments before `end`, of which there must be at least two.
Floor ComputeFloor(const Timeline& timeline, const Curve& curve, size_t end);

struct Fall {
  size_t trough;
  double depth;
};

// Returns the falls of more than `threshold` that end at or after `from`, each to its lowest point.
std::vector<Fall> FindFalls(std::span<const double> values, size_t from, double threshold);

// Returns the greatest drop from an earlier value at or after `from`.
double DeepestFall(std::span<const double> values, size_t from);

// Returns the slope of the line of least squares.
double Slope(std::span<const double> times, std::span<const double> values);

// Returns the slope of evenly spaced values in standard errors, allowing for the correlation of
// neighbours. It is 0 if they wander so much that no such figure can be trusted.
double TrendScore(std::span<const double> values);

}  // namespace seep
