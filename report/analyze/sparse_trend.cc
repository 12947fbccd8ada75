#include "report/analyze/sparse_trend.h"

#include <algorithm>
#include <cmath>

#include "report/analyze/floor.h"
#include "report/analyze/line_fit.h"
#include "report/analyze/thresholds.h"

namespace seep {
namespace {

// A leak shows in three gains at least, or in both if there are only three dumps.
constexpr size_t kFewestGains = 3;
constexpr double kLargestSingleGain = 0.7;
// The later half of the time gains at least this share of what the earlier half did, and the last
// quarter this share of what is its due.
constexpr double kSlowestPace = 0.45;
constexpr double kSlowestFinish = 0.3;

class SparseJudgement {
 public:
  SparseJudgement(const Timeline& timeline, const Curve& curve)
      : timeline_(timeline), curve_(curve), last_(curve.size() - 1) {
    for (const Amount& amount : curve.live) bytes_.push_back(amount.bytes);
    // The first dump may be from the midst of start-up.
    first_ = last_ > kFewestGains ? std::max<size_t>(1, last_ / 8) : 0;
    const double lowest = *std::min_element(bytes_.begin() + Offset(first_), bytes_.end());
    while (first_ < last_ && bytes_[first_ + 1] - lowest <= (bytes_[last_] - lowest) / 50 &&
           bytes_[last_] > lowest && 2 * first_ < last_) {
      ++first_;
    }
    growth_ = bytes_[last_] - bytes_[first_];
  }

  Trend Run() const {
    if (!IsSignificant()) return {SteadyShape()};
    const double finish = bytes_[last_] - At(0.75);
    const double finish_error = curve_.ChangeError(MomentBefore(0.75), last_);
    if (finish + finish_error < kSlowestFinish * growth_ / 4) return {SteadyShape()};
    const double own_noise = DeepestFall(bytes_, first_);
    if (own_noise > growth_) return {Shape::kCyclic};
    const double late = bytes_[last_] - At(0.5);
    return Describe(own_noise > growth_ / 4                                 ? Shape::kUneven
                    : !IsSustained()                                        ? Shape::kGrewLately
                    : late < kSlowestPace * (growth_ - late) || finish <= 0 ? Shape::kSlowing
                                                                            : Shape::kGrowing);
  }

 private:
  static ptrdiff_t Offset(size_t moment) { return static_cast<ptrdiff_t>(moment); }

  double TimeAt(double share) const {
    return std::lerp(timeline_.seconds[first_], timeline_.seconds[last_], share);
  }
  size_t MomentBefore(double share) const {
    const auto after = std::ranges::upper_bound(timeline_.seconds, TimeAt(share));
    return std::min<size_t>(after - timeline_.seconds.begin() - 1, last_ - 1);
  }
  // After this share of the time from the first moment to the last.
  double At(double share) const {
    const size_t moment = MomentBefore(share);
    const double gap = timeline_.seconds[moment + 1] - timeline_.seconds[moment];
    const double part = gap > 0 ? (TimeAt(share) - timeline_.seconds[moment]) / gap : 1;
    return std::lerp(bytes_[moment], bytes_[moment + 1], part);
  }

  bool IsSignificant() const {
    return first_ < last_ && bytes_[last_] >= timeline_.smallest_leak &&
           growth_ >= std::max(kShareInRise * timeline_.smallest_leak,
                               kSigmas * curve_.ChangeError(first_, last_));
  }

  bool IsSustained() const {
    size_t gains = 0;
    for (size_t moment = first_; moment < last_; ++moment) {
      const double gain = bytes_[moment + 1] - bytes_[moment];
      if (gain > kLargestSingleGain * growth_) return false;
      gains += gain > growth_ / 50 ? 1 : 0;
    }
    return gains >= std::clamp<size_t>(last_, 2, kFewestGains);
  }

  Trend Describe(Shape shape) const {
    const size_t count = last_ - first_ + 1;
    const double slope = FitLine(std::span(timeline_.seconds).subspan(first_, count),
                                 std::span(bytes_).subspan(first_))
                             .slope;
    return {shape, growth_, first_, 4 * first_ > last_ + 3, false, std::max(slope, 0.0)};
  }

  Shape SteadyShape() const {
    const auto top = std::ranges::max_element(bytes_);
    const double threshold =
        std::max(*top / 4, kSigmas * std::sqrt(2 * curve_.live[top - bytes_.begin()].variance));
    const std::vector<Fall> falls = FindFalls(bytes_, 0, threshold);
    if (!falls.empty()) {
      const bool recovered =
          falls.size() > 1 || bytes_[last_] > bytes_[falls[0].trough] + threshold;
      return recovered ? Shape::kCyclic : Shape::kShrinking;
    }
    return bytes_[last_] - bytes_[0] > threshold ? Shape::kLevelled : Shape::kLevel;
  }

  const Timeline& timeline_;
  const Curve& curve_;
  std::vector<double> bytes_;
  size_t first_ = 0;
  size_t last_;
  double growth_ = 0;
};

}  // namespace

Trend ClassifySparse(const Timeline& timeline, const Curve& curve) {
  return SparseJudgement(timeline, curve).Run();
}

}  // namespace seep
