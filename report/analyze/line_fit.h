// Two tests of whether values rise by more than their own scatter explains.
#pragma once

#include <span>

namespace seep {

// Least squares. Its t holds if the values scatter independently about the line.
struct LineFit {
  double slope = 0;
  double t = 0;
  double autocorrelation = 0;  // of neighbouring residuals
};

LineFit FitLine(std::span<const double> times, std::span<const double> values);

// Whether the values climb more steadily than a random walk with steps of their size would, but for
// one time in 500. Needs at least four.
bool DriftsUpwards(std::span<const double> times, std::span<const double> values);

}  // namespace seep
