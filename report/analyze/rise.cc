#include "report/analyze/rise.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "report/analyze/thresholds.h"

namespace seep {
namespace {

// A gain of less than this share of the rise is a pause.
constexpr double kNegligible = 0.02;

constexpr double kTimesFluctuation = 4;
constexpr double kLineT = 7;
constexpr double kDoubtfulLineT = 5;
constexpr double kLineAutocorrelation = 0.3;
constexpr size_t kLineWindows = 12;

constexpr double kShareBeyondTwoGains = 0.1;
constexpr double kLongestPauseShare = 0.7;
constexpr double kAlwaysAllowedPause = 0.1;

// The rate may decay by this many e-folds over the length of the run. Growth as the square root of
// time passes; a cache that fills with a time constant of half the run does not.
constexpr double kMaxDecay = 1.6;

double AsDouble(size_t count) { return static_cast<double>(count); }

}  // namespace

Rise::Rise(const Timeline& timeline, const Curve& curve, const Floor& floor, size_t from)
    : timeline_(timeline),
      curve_(curve),
      floor_(floor),
      from_(from),
      bytes_(Gain(from, floor.last())),
      onset_(from),
      finish_(from) {
  while (onset_ < floor.last() && Gain(from, onset_ + 1) <= kNegligible * bytes_) ++onset_;
  finish_ = onset_;
  while (Gain(finish_, floor.last()) > Margin(finish_)) ++finish_;
  for (size_t start = onset_, end = onset_; end <= finish_; ++end) {
    while (Gain(start, end) > kNegligible * bytes_) ++start;
    longest_pause_ = std::max(longest_pause_, end - start);
  }
}

// After a plateau is reached, noise alone lifts the floor by about this much.
double Rise::Margin(size_t window) const {
  const double own_noise = std::min(DeepestFall(floor_.lows, from_) / 2, bytes_ / 10);
  return std::max({kNegligible * bytes_, own_noise, 2 * GainError(window, floor_.last())});
}

bool Rise::Matters() const {
  return bytes_ >= kShareInRise * timeline_.smallest_leak &&
         curve_.live.back().bytes >= timeline_.smallest_leak;
}

bool Rise::IsSignificant() const {
  return Matters() && bytes_ >= kSigmas * GainError(from_, floor_.last());
}

bool Rise::MayBeHiddenBySampling() const {
  const double allocated =
      curve_.allocated[floor_.moments.back()].bytes - curve_.allocated[floor_.moments[from_]].bytes;
  const size_t last_third = floor_.last() - floor_.size() / 3;
  return Matters() && bytes_ >= 0.9 * allocated && IsSustained() &&
         Gain(last_third, floor_.last()) > kNegligible * bytes_;
}

// The deepest fall during the rise, or the second deepest of the run: one burst is not a habit.
double Rise::OwnFluctuation() const {
  const size_t start = floor_.after_start_up();
  std::vector<Fall> falls = FindFalls(floor_.lows, start, bytes_ / kTimesFluctuation);
  std::ranges::sort(falls, std::greater{}, &Fall::depth);
  return std::max(DeepestFall(floor_.lows, from_), falls.size() > 1 ? falls[1].depth : 0);
}

LineFit Rise::LineFrom(size_t window) const {
  std::vector<double> times(floor_.size() - window);
  std::iota(times.begin(), times.end(), 0.0);
  return FitLine(times, std::span(floor_.lows).subspan(window));
}

bool Rise::MayBeHiddenByNoise() const {
  const double noise = DeepestFall(floor_.lows, from_);
  if (bytes_ >= noise && IsSustained() && IsOngoing() && KeepsPace()) return true;
  const LineFit line = LineFrom(from_);
  return noise >= bytes_ / 10 && line.t >= kDoubtfulLineT &&
         LineFrom(floor_.size() / 2).slope >= line.slope / 2;
}

bool Rise::TroughsClimb() const {
  const double deepest = DeepestFall(floor_.lows, from_);
  const std::vector<Fall> falls = FindFalls(floor_.lows, from_, deepest / 2);
  std::vector<double> gains;
  for (size_t index = 1; index < falls.size() && falls[index].trough < floor_.last(); ++index) {
    const size_t from = falls[index - 1].trough;
    const size_t to = falls[index].trough;
    gains.push_back(floor_.lows[to] - floor_.lows[from]);
    if (gains.back() < std::max({timeline_.smallest_leak, deepest / 5, 2 * GainError(from, to)}))
      return false;
  }
  return gains.size() >= 2 && std::ranges::max(gains) <= 1.5 * std::ranges::min(gains);
}

bool Rise::IsAboveNoise() const {
  if (bytes_ >= kTimesFluctuation * OwnFluctuation()) return true;

  // Fast noise: the lows scatter independently about a line.
  const LineFit line = LineFrom(from_);
  if (floor_.size() - from_ >= kLineWindows && line.t >= kLineT &&
      line.autocorrelation <= kLineAutocorrelation) {
    return true;
  }

  // Slow teeth: each trough lies above the one before, by a steady amount.
  std::vector<double> times;
  std::vector<double> troughs;
  for (const Fall& fall : FindFalls(floor_.lows, from_, DeepestFall(floor_.lows, from_) / 4)) {
    times.push_back(AsDouble(fall.trough));
    troughs.push_back(floor_.lows[fall.trough]);
  }
  return DriftsUpwards(times, troughs);
}

bool Rise::IsSustained() const {
  std::vector<double> gains{0, 0};
  size_t end = from_;
  for (size_t window = from_; window < floor_.last(); ++window) {
    gains.push_back(Gain(window, window + 1));
    if (Gain(window, floor_.last()) > kNegligible * bytes_) end = window + 1;
  }
  std::ranges::sort(gains, std::greater{});
  const size_t span = end - std::min(end, onset_);
  return bytes_ - gains[0] - gains[1] >= kShareBeyondTwoGains * bytes_ &&
         span >= std::max<size_t>(3, floor_.size() / 8) &&
         AsDouble(longest_pause_) <= kLongestPauseShare * AsDouble(span);
}

bool Rise::Doubles() const {
  double step = 0;
  for (size_t window = from_; window < floor_.last(); ++window) {
    const double gain = Gain(window, window + 1);
    if (gain <= kNegligible * bytes_) continue;
    if (step > 0 && std::abs(gain / step - 2) > 0.25) return false;
    // After an attach, the first copy that is seen counts whole.
    step = floor_.level[window] < gain / 4 ? gain / 2 : gain;
  }
  return true;
}

bool Rise::IsOngoing() const {
  const double pause = AsDouble(std::max(floor_.confirmed, finish_) - finish_);
  const double gain_per_window =
      Gain(onset_, finish_) / AsDouble(std::max<size_t>(1, finish_ - onset_));
  const double hidden_by_margin = gain_per_window > 0 ? Margin(finish_) / gain_per_window : 0;
  const double beyond_margin = pause - hidden_by_margin;
  const double rhythm = longest_pause_ == 0 ? 0 : AsDouble(longest_pause_ + 1);
  if (beyond_margin <= std::max(kAlwaysAllowedPause * AsDouble(floor_.size()), 1.25 * rhythm)) {
    return true;
  }
  if (beyond_margin > 2.25 * rhythm) return false;
  if (pause <= AsDouble(floor_.size()) / 4) return true;

  // A buffer that doubles waits twice as long each time. If it is filling, its pages become
  // resident. At its last step the old copy may have been resident too.
  const auto resident_at = [&](size_t window) {
    return timeline_.resident_bytes[floor_.moments[std::min(window, floor_.last())]];
  };
  const double resident_gain = timeline_.resident_bytes[curve_.size() - 1] -
                               std::min(resident_at(finish_), resident_at(finish_ + 2));
  return resident_gain >= gain_per_window * pause / 4;
}

// The largest gain of one window in the later half, if the floor has risen in steps all along. A
// curve that flattens out has pauses too, but only towards its end.
double Rise::LateStep() const {
  const size_t middle = (onset_ + finish_) / 2;
  size_t early_pauses = 0;
  double step = 0;
  for (size_t window = onset_; window < finish_; ++window) {
    const double gain = Gain(window, window + 1);
    if (window < middle && gain <= kNegligible * bytes_ / 2) ++early_pauses;
    if (window >= middle) step = std::max(step, gain);
  }
  return 4 * early_pauses > middle - onset_ ? step : 0;
}

bool Rise::KeepsPace() const {
  const double step = LateStep();
  const size_t end = step > 0 ? finish_ : std::max(floor_.confirmed, finish_);
  const size_t half = (end - onset_) / 2;
  const double early = Gain(onset_, onset_ + half);
  const double late = Gain(end - half, end);
  const double needed =
      early * std::exp(-kMaxDecay * AsDouble(end - half - onset_) / AsDouble(floor_.size()));
  const double error = std::hypot(GainError(end - half, end), GainError(onset_, onset_ + half) / 2);

  // The end of a long slow-down looks steady from close by, so it must prove that it is.
  const size_t length = floor_.last() - from_;
  const size_t before = std::max(from_ - std::min(from_, length), floor_.after_start_up());
  const bool follows_faster_growth =
      before < from_ &&
      Gain(before, from_) / AsDouble(from_ - before) > 1.1 * bytes_ / AsDouble(length);
  if (follows_faster_growth) return late - 1.5 * error >= needed;
  // One step more or less in either half is chance.
  return late + step >= needed;
}

}  // namespace seep
