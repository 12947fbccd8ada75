// The floor of a curve: the memory that it has not given back, and is not expected to.
// docs/verdict.md explains the method.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "report/analyze/curve.h"

namespace seep {

// The run is cut into windows of equal length.
struct Floor {
  std::vector<double> lows;     // the least in each window, which removes churn and spikes
  std::vector<size_t> moments;  // when that was
  std::vector<double> level;    // never falls: the least of the lows from each window on

  size_t confirmed = 0;  // the last window, or the last trough of a curve that keeps falling

  size_t size() const { return lows.size(); }
  size_t last() const { return lows.size() - 1; }
  size_t after_start_up() const { return size() / 8; }
};

// Over the moments from `begin` up to, but not including, `end`. At least two are needed.
Floor ComputeFloor(const Timeline& timeline, const Curve& curve, size_t begin, size_t end);

struct Fall {
  size_t trough;
  double depth;
};

// The falls of more than `threshold` that end at or after `from`, each to its lowest point.
std::vector<Fall> FindFalls(std::span<const double> values, size_t from, double threshold);

// The greatest drop from an earlier value at or after `from`.
double DeepestFall(std::span<const double> values, size_t from);

}  // namespace seep
