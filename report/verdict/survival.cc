#include "report/verdict/survival.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "interpose/format/ages.h"
#include "report/verdict/floor.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

using format::CohortScale;
using format::LifetimeScale;

constexpr double kStepSeconds = format::kAgeStepNanos / 1e9;

double LifetimeEdge(uint32_t lifetime) {
  return static_cast<double>(LifetimeScale::StartOf(lifetime)) * kStepSeconds;
}

double MeanSize(const Amount& amount) { return amount.bytes / std::max(amount.blocks, 1e-9); }

Amount Minus(const Amount& a, const Amount& b) { return {a.bytes - b.bytes, a.blocks - b.blocks}; }

class SurvivalEstimator {
 public:
  SurvivalEstimator(const Subject& subject, const Members& members, const Curve& curve,
                    uint32_t age_moment)
      : subject_(subject),
        members_(members),
        curve_(curve),
        timeline_(subject.curves.timeline()),
        age_moment_(age_moment),
        now_(subject.profile.age_moments[age_moment].seconds),
        origin_(now_ - subject.profile.age_moments[age_moment].steps * kStepSeconds),
        end_(timeline_.seconds[curve.size() - 1]),
        first_(CohortAt(kStartUpShare / 2 * now_) + 1) {
    for (const uint32_t index : members) AddAges(index, cohorts_, &lifetimes_);
    // The shortest lifetimes are not recorded: they are all else that was freed.
    const size_t moment = MomentAt(now_);
    lifetimes_[0] = Minus(curve.allocated[moment], curve.live[moment]);
    if (timeline_.omits_start) lifetimes_[0] += curve.live[0];
    for (const Amount& freed : std::span(lifetimes_).subspan(1))
      lifetimes_[0] = Minus(lifetimes_[0], freed);
    if (lifetimes_[0].bytes <= 0 || lifetimes_[0].blocks <= 0) lifetimes_[0] = {};
  }

  std::optional<Survival> Run() {
    Survival survival;
    if (!FindHorizon(survival.horizon)) return std::nullopt;
    survival.old_bytes = Kept(first_, mature_).bytes;
    for (const uint32_t index : members_) {
      Cohorts own{};
      AddAges(index, own, nullptr);
      survival.old_by_member.push_back(Sum(own, first_, mature_).bytes);
    }
    uint32_t onset = first_;
    while (onset < mature_ && Kept(first_, onset + 1).bytes < kNegligibleShare * survival.old_bytes)
      ++onset;
    // A cache on the same stack may have filled first. But the end of a slow filling looks steady
    // from close by, so there the doubt counts against it.
    const uint32_t later = CohortAt((StartOf(onset) + StartOf(mature_)) / 2);
    if (AreSteady(onset, survival.horizon, 1)) {
      survival.survivors = Describe(onset, survival);
    } else if (AreSteady(later, survival.horizon, -1)) {
      survival.survivors = Describe(later, survival);
    }
    if (survival.survivors && survival.survivors->bytes < timeline_.smallest_leak)
      survival.survivors.reset();
    survival.stays_young =
        !survival.survivors &&
        Kept(CohortAt(StartOf(mature_) / 2), mature_).bytes < timeline_.smallest_leak / 2 &&
        !BlocksGetLarger();
    survival.follows_load = survival.stays_young && HoldsOnlyRecentBlocks();
    return survival;
  }

 private:
  using Cohorts = std::array<Amount, format::kCohortCount>;
  using Lifetimes = std::array<Amount, format::kLifetimeClassCount>;

  // Rows hold absolute values. An excerpt has only the lifetimes that ended within it.
  void AddAges(uint32_t index, Cohorts& cohorts, Lifetimes* lifetimes) const {
    std::array<bool, 2 * format::kCohortCount> has_last{};
    std::array<bool, 2 * format::kCohortCount> has_first{};
    const std::vector<Series::AgeChange>& changes = subject_.profile.series[index].ages;
    for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
      const auto& [moment, slot, bytes, blocks] = *change;
      if (moment > age_moment_) continue;
      const bool is_last = !std::exchange(has_last[slot], true);
      if (format::IsCohortSlot(slot)) {
        if (is_last) cohorts[slot / 2] += {bytes, blocks};
      } else if (lifetimes != nullptr) {
        if (is_last) (*lifetimes)[slot / 2] += {bytes, blocks};
        if (subject_.profile.age_moments[moment].seconds <= 0 &&
            !std::exchange(has_first[slot], true))
          (*lifetimes)[slot / 2] += {-bytes, -blocks};
      }
    }
  }

  double StartOf(uint32_t cohort) const {
    return origin_ + static_cast<double>(CohortScale::StartOf(cohort)) * kStepSeconds;
  }
  uint32_t CohortAt(double seconds) const {
    return CohortScale::BucketOf(static_cast<uint64_t>(
        std::clamp<double>((seconds - origin_) / kStepSeconds, 0, UINT32_MAX)));
  }
  size_t MomentAt(double seconds) const {
    return std::min(timeline_.MomentAt(seconds), curve_.size() - 1);
  }

  static Amount Sum(const Cohorts& cohorts, uint32_t from, uint32_t to) {
    Amount sum;
    for (uint32_t cohort = from; cohort < std::min(to, format::kCohortCount); ++cohort)
      sum += cohorts[cohort];
    return sum;
  }
  Amount Kept(uint32_t from, uint32_t to) const { return Sum(cohorts_, from, to); }

  double AllocatedBy(double seconds) const {
    const size_t moment = MomentAt(seconds);
    if (moment + 1 == curve_.size() || seconds <= timeline_.seconds[moment])
      return curve_.allocated[moment].bytes;
    return std::lerp(curve_.allocated[moment].bytes, curve_.allocated[moment + 1].bytes,
                     (seconds - timeline_.seconds[moment]) /
                         (timeline_.seconds[moment + 1] - timeline_.seconds[moment]));
  }
  double Allocated(double from, double to) const { return AllocatedBy(to) - AllocatedBy(from); }

  // When the whole process came to rest, and the site with it.
  double AtWorkUntil() const {
    const double idle = timeline_.seconds[std::min(timeline_.idle, curve_.size() - 1)];
    return Allocated(idle, end_) < kStartUpShare * Allocated(StartOf(first_), idle) ? idle : end_;
  }

  // The standard error of so many of the site's bytes.
  double ErrorOf(double bytes) const {
    const Amount& live = curve_.live.back();
    return live.bytes > 0 ? std::sqrt(bytes * live.variance / live.bytes) : 0;
  }

  // Where the survival curve turns flat. With a heavy tail of lifetimes it never does.
  bool FindHorizon(double& horizon) {
    double freed_later = 0;
    for (const Amount& freed : lifetimes_) freed_later += freed.bytes;
    for (uint32_t lifetime = 0; (horizon = LifetimeEdge(lifetime + 1)) <= kLongestHorizon * now_ &&
                                lifetime < lifetimes_.size();
         ++lifetime) {
      freed_later -= lifetimes_[lifetime].bytes;
      mature_ = CohortAt(now_ - horizon);
      if (freed_later <= kFreedBeyondHorizon * Kept(first_, mature_).bytes + 0.5)
        return mature_ > first_;
    }
    return false;
  }

  // Then survivors only take the place of others, as in a full cache that promotes its entries.
  bool KeepsItsSize(double since, double kept) const {
    const size_t from = MomentAt(since);
    std::vector<double> bytes;
    for (size_t moment = from; moment < curve_.size(); ++moment)
      bytes.push_back(curve_.bytes(moment));
    const double gain =
        Slope(std::span(timeline_.seconds).subspan(from, bytes.size()), bytes) * (end_ - since);
    const double error = ErrorOf(bytes.back());
    return kept > kSigmas * error && std::abs(gain) < kept / 3 &&
           std::ranges::max(bytes) - std::ranges::min(bytes) < 2 * kSigmas * error + kept / 3;
  }

  // The survivors from `from` on are cut into thirds, by the bytes that were allocated and also by
  // time, since a leak may go with the load or with the clock. One of the two must be even.
  bool AreSteady(uint32_t from, double horizon, double errors_allowed) const {
    const double kept = Kept(from, mature_).bytes;
    const double start = StartOf(from);
    const double at_work = AtWorkUntil();
    const double span = std::min(StartOf(mature_), at_work) - start;
    if (mature_ < from + kFewestGains ||
        kept < std::max(timeline_.smallest_leak / 2, kSigmas * ErrorOf(kept)) ||
        span < std::max(horizon, std::min(kStartUpShare * now_, kLongSeconds))) {
      return false;
    }
    if (KeepsItsSize(start, kept) ||
        Allocated((1 - kStartUpShare) * at_work, at_work) <=
            kNegligibleShare * kStartUpShare * Allocated(start, at_work))
      return false;
    const auto is_even = [&](auto measure) {
      std::array<double, 3> thirds{};
      const double whole = measure(StartOf(mature_));
      for (uint32_t cohort = from; cohort < mature_ && whole > 0; ++cohort) {
        const double begin = 3 * measure(StartOf(cohort)) / whole;
        const double end = std::max(3 * measure(StartOf(cohort + 1)) / whole, begin + 1e-9);
        for (double third = 0; double& bytes : thirds) {
          bytes += cohorts_[cohort].bytes *
                   (std::clamp(end, third, third + 1) - std::clamp(begin, third, third + 1)) /
                   (end - begin);
          ++third;
        }
      }
      return std::ranges::min(thirds) > kOngoingShare * kept / 3 &&
             thirds[2] + errors_allowed * ErrorOf(thirds[0] + thirds[2]) >=
                 kSlowingShare * thirds[0];
    };
    return is_even([&](double seconds) { return Allocated(start, seconds); }) ||
           is_even([&](double seconds) { return seconds - start; });
  }

  // A stack that keeps much is a cache's, even if others in the site only pass through.
  double KeptByStacksThatFree(const Survival& survival) const {
    double kept = 0;
    for (size_t at = 0; at < members_.size(); ++at) {
      const double allocated =
          subject_.series[members_[at]]->At(timeline_.ticks[curve_.size() - 1]).allocated.bytes;
      if (survival.old_by_member[at] <= 2 * kFewShare * allocated &&
          StackTellsKind(subject_.attributions[members_[at]]))
        kept += survival.old_by_member[at];
    }
    return kept;
  }

  Survivors Describe(uint32_t from, const Survival& survival) const {
    const Amount kept = Kept(from, mature_);
    const double start = StartOf(from);
    const double allocated = std::max(Allocated(start, StartOf(mature_)), kept.bytes);
    const double share = kept.bytes / allocated;
    const double earlier = std::min(Kept(CohortAt(0), from).bytes, share * AllocatedBy(start));
    // A load that falls as the run ends may have been taken for shutting down.
    double by_exit = 0;
    for (const uint32_t index : members_)
      by_exit += subject_.series[index]->At(SIZE_MAX).allocated.bytes;
    const double young = share * (by_exit - AllocatedBy(StartOf(mature_)));

    double freed = 0;
    double freed_alike = 0;
    for (const Amount& amount : lifetimes_) {
      const double ratio = MeanSize(amount) / MeanSize(kept);
      freed += amount.bytes;
      if (ratio >= 1 / kKindSizeRatio && ratio <= kKindSizeRatio) freed_alike += amount.bytes;
    }
    const double of_kind = freed > 0 ? (allocated - kept.bytes) * freed_alike / freed : 0;
    const double freed_share = of_kind / (of_kind + kept.bytes);
    return {.bytes = std::min(earlier + kept.bytes + young, curve_.live.back().bytes),
            .bytes_per_second = timeline_.HasLongBeenIdle() && AtWorkUntil() < end_
                                    ? 0
                                    : kept.bytes / (StartOf(mature_) - start),
            .onset = MomentAt(start),
            .is_late = start > end_ / 4 && earlier < kept.bytes / 10,
            .outlive_their_kind = freed_share >= 1 - kFewShare &&
                                  KeptByStacksThatFree(survival) >= 0.75 * survival.old_bytes,
            .freed_share = freed_share};
  }

  // A buffer that grows by being copied is always young.
  bool BlocksGetLarger() const {
    const auto allocated = [&](double from, double to) {
      return Minus(curve_.allocated[MomentAt(to * end_)], curve_.allocated[MomentAt(from * end_)]);
    };
    const Amount early = allocated(kStartUpShare, 0.5);
    return early.bytes <= 0 || MeanSize(allocated(0.75, 1)) > kSameLoadRatio * MeanSize(early);
  }

  // Little's law. It fails for a backlog, whose blocks are all freed, but ever later.
  bool HoldsOnlyRecentBlocks() const {
    double freed = 0;
    double byte_seconds = 0;
    for (uint32_t lifetime = 0; lifetime < lifetimes_.size(); ++lifetime) {
      freed += lifetimes_[lifetime].bytes;
      byte_seconds +=
          lifetimes_[lifetime].bytes * (LifetimeEdge(lifetime) + LifetimeEdge(lifetime + 1)) / 2;
    }
    const double inherited =
        subject_.profile.process.origin == Process::Origin::kForked ? curve_.bytes(0) : 0;
    const double young = curve_.live.back().bytes - Kept(0, mature_).bytes - inherited;
    return freed > 0 && young <= Allocated(end_ - kSameLoadRatio * byte_seconds / freed, end_) +
                                     3 * ErrorOf(std::max(young, 0.0));
  }

  const Subject& subject_;
  const Members& members_;
  const Curve& curve_;
  const Timeline& timeline_;
  uint32_t age_moment_;
  double now_;           // when the ages were written
  double origin_;        // when the first cohort began
  double end_;           // of the curve
  uint32_t first_;       // the first cohort after start-up
  uint32_t mature_ = 0;  // the first that has not reached the horizon
  Cohorts cohorts_{};
  Lifetimes lifetimes_{};
};

}  // namespace

double MeanWorkingBytes(const Subject& subject, const Members& members) {
  double byte_seconds = 0;
  for (const uint32_t index : members) {
    std::array<double, format::kLifetimeClassCount> freed{};
    for (const Series::AgeChange& change : subject.profile.series[index].ages) {
      if (!format::IsCohortSlot(change.slot)) freed[change.slot / 2] = change.bytes;
    }
    for (uint32_t lifetime = 0; lifetime < freed.size(); ++lifetime)
      byte_seconds += freed[lifetime] * LifetimeEdge(lifetime);
  }
  const std::vector<AgeMoment>& moments = subject.profile.age_moments;
  return byte_seconds > 0 ? byte_seconds / (moments.back().steps * kStepSeconds) : 0;
}

std::optional<Survival> EstimateSurvival(const Subject& subject, const Members& members,
                                         const Curve& curve) {
  const Timeline& timeline = subject.curves.timeline();
  const std::vector<AgeMoment>& moments = subject.profile.age_moments;
  // What shutting down frees says nothing of lifetimes.
  const double end = timeline.seconds[std::min(timeline.shutdown, curve.size() - 1)];
  const auto after = std::ranges::upper_bound(moments, end, {}, &AgeMoment::seconds);
  // Ages end early if their table was full.
  if (after == moments.begin() || after[-1].seconds < end * 0.75 || end <= 0) return std::nullopt;
  return SurvivalEstimator(subject, members, curve, after - moments.begin() - 1).Run();
}

}  // namespace seep
