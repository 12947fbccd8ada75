#include "report/analyze/line_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace seep {
namespace {

double Mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

// Student's t at 0.998, from two degrees of freedom. The last serves for all higher ones.
constexpr std::array kCriticalT = {15.76, 8.05, 5.95, 5.03, 4.52, 4.21, 3.99, 3.83, 3.72};

}  // namespace

LineFit FitLine(std::span<const double> times, std::span<const double> values) {
  const double mean_time = Mean(times);
  const double mean_value = Mean(values);
  double spread = 0;
  double covariation = 0;
  for (size_t i = 0; i < times.size(); ++i) {
    spread += (times[i] - mean_time) * (times[i] - mean_time);
    covariation += (times[i] - mean_time) * (values[i] - mean_value);
  }
  if (spread == 0) return {};

  LineFit fit{covariation / spread};
  double squares = 0;
  double neighbours = 0;
  double previous = 0;
  for (size_t i = 0; i < times.size(); ++i) {
    const double residual = values[i] - mean_value - fit.slope * (times[i] - mean_time);
    squares += residual * residual;
    neighbours += residual * previous;
    previous = residual;
  }
  if (times.size() > 2 && squares > 0) {
    fit.t = fit.slope / std::sqrt(squares / static_cast<double>(times.size() - 2) / spread);
    fit.autocorrelation = neighbours / squares;
  }
  return fit;
}

bool DriftsUpwards(std::span<const double> times, std::span<const double> values) {
  if (times.size() < 4) return false;
  const double duration = times.back() - times.front();
  const double drift = (values.back() - values.front()) / duration;
  double squares = 0;
  for (size_t i = 1; i < times.size(); ++i) {
    const double elapsed = times[i] - times[i - 1];
    squares += std::pow(values[i] - values[i - 1] - drift * elapsed, 2) / elapsed;
  }
  const size_t freedom = times.size() - 2;
  const double drift_error = std::sqrt(squares / static_cast<double>(freedom) / duration);
  return drift > kCriticalT[std::min(freedom - 2, kCriticalT.size() - 1)] * drift_error;
}

}  // namespace seep
