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

double LifetimeEdge(uint32_t lifetime) {
  return static_cast<double>(LifetimeScale::StartOf(lifetime)) * format::kAgeStepSeconds;
}

double MeanSize(const Amount& amount) { return amount.value / std::max(amount.count, 1e-9); }

class SurvivalEstimator {
 public:
  SurvivalEstimator(const AttributedProfile& attributed, const SeriesIds& members,
                    const Curve& curve, uint32_t age_record)
      : attributed_(attributed),
        members_(members),
        curve_(curve),
        timeline_(attributed.curves.timeline()),
        age_record_(age_record),
        now_(attributed.profile.age_records[age_record].seconds),
        origin_(now_ - attributed.profile.age_records[age_record].steps * format::kAgeStepSeconds),
        end_(timeline_.seconds[curve.size() - 1]),
        first_(CohortAt(kStartUpShare / 2 * now_) + 1) {
    for (const uint32_t index : members) AddAges(index, cohorts_, &lifetimes_);
    // The shortest lifetimes are not recorded: they are all else that was freed.
    const size_t moment = MomentAt(now_);
    lifetimes_[0] = curve.allocated[moment] - curve.live[moment];
    if (timeline_.omits_start) lifetimes_[0] += curve.live[0];
    for (const Amount& freed : std::span(lifetimes_).subspan(1))
      lifetimes_[0] = lifetimes_[0] - freed;
    if (lifetimes_[0].value <= 0 || lifetimes_[0].count <= 0) lifetimes_[0] = {};
  }

  std::optional<Survival> Run() {
    Survival survival;
    if (!FindHorizon(survival.horizon)) return std::nullopt;
    survival.old_bytes = Kept(first_, mature_).value;
    for (const uint32_t index : members_) {
      Cohorts own{};
      AddAges(index, own, nullptr);
      survival.old_by_member.push_back(Sum(own, first_, mature_).value);
    }
    uint32_t onset = first_;
    while (onset < mature_ && Kept(first_, onset + 1).value < kNegligibleShare * survival.old_bytes)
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
        Kept(CohortAt(StartOf(mature_) / 2), mature_).value < timeline_.smallest_leak / 2 &&
        !BlocksGetLarger();
    survival.follows_load = survival.stays_young && HoldsOnlyRecentBlocks();
    return survival;
  }

 private:
  using Cohorts = std::array<Amount, format::kCohortCount>;
  using Lifetimes = std::array<Amount, format::kLifetimeClassCount>;

  // Adds the ages of one series. Rows hold absolute values, so the last row of each slot counts. A
  // part of a run has only the lifetimes that ended within it.
  void AddAges(uint32_t index, Cohorts& cohorts, Lifetimes* lifetimes) const {
    std::array<bool, 2 * format::kCohortCount> has_last{};
    std::array<bool, 2 * format::kCohortCount> has_first{};
    const std::vector<Series::AgeChange>& changes = attributed_.profile.series[index].ages;
    for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
      const auto& [record, slot, bytes, blocks] = *change;
      if (record > age_record_) continue;
      const bool is_last = !std::exchange(has_last[slot], true);
      if (format::IsCohortSlot(slot)) {
        if (is_last) cohorts[slot / 2] += {bytes, blocks};
      } else if (lifetimes != nullptr) {
        if (is_last) (*lifetimes)[slot / 2] += {bytes, blocks};
        if (attributed_.profile.age_records[record].seconds <= 0 &&
            !std::exchange(has_first[slot], true))
          (*lifetimes)[slot / 2] += {-bytes, -blocks};
      }
    }
  }

  double StartOf(uint32_t cohort) const {
    return origin_ + static_cast<double>(CohortScale::StartOf(cohort)) * format::kAgeStepSeconds;
  }
  uint32_t CohortAt(double seconds) const {
    return CohortScale::BucketOf(static_cast<uint64_t>(
        std::clamp<double>((seconds - origin_) / format::kAgeStepSeconds, 0, UINT32_MAX)));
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
      return curve_.allocated[moment].value;
    return std::lerp(curve_.allocated[moment].value, curve_.allocated[moment + 1].value,
                     (seconds - timeline_.seconds[moment]) /
                         (timeline_.seconds[moment + 1] - timeline_.seconds[moment]));
  }
  double Allocated(double from, double to) const { return AllocatedBy(to) - AllocatedBy(from); }

  // Returns when the whole process, and the site with it, became idle.
  double AtWorkUntil() const {
    const double idle = timeline_.seconds[std::min(timeline_.idle, curve_.size() - 1)];
    return Allocated(idle, end_) < kStartUpShare * Allocated(StartOf(first_), idle) ? idle : end_;
  }

  // Returns the standard error of so many of the site's bytes.
  double ErrorOf(double bytes) const {
    const Amount& live = curve_.live.back();
    return live.value > 0 ? std::sqrt(bytes * live.variance / live.value) : 0;
  }

  // Finds the age at which the survival curve turns flat. With a heavy tail of lifetimes it never
  // does, and this returns false.
  bool FindHorizon(double& horizon) {
    double freed_later = 0;
    for (const Amount& freed : lifetimes_) freed_later += freed.value;
    for (uint32_t lifetime = 0; (horizon = LifetimeEdge(lifetime + 1)) <= kLongestHorizon * now_ &&
                                lifetime < lifetimes_.size();
         ++lifetime) {
      freed_later -= lifetimes_[lifetime].value;
      mature_ = CohortAt(now_ - horizon);
      if (freed_later <= kFreedBeyondHorizon * Kept(first_, mature_).value + 0.5)
        return mature_ > first_;
    }
    return false;
  }

  // Returns whether the site stays about as large. Survivors then only take the place of others, as
  // in a full cache that promotes its entries.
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

  // Returns whether blocks survive steadily. The survivors from `from` on are cut into thirds, by
  // the bytes that were allocated and also by time, since a leak may go with the load or with the
  // clock. One of the two must be even.
  bool AreSteady(uint32_t from, double horizon, double errors_allowed) const {
    const double kept = Kept(from, mature_).value;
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
          bytes += cohorts_[cohort].value *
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

  // Returns the old bytes of the stacks that free most of what they allocate. A stack that keeps
  // much is a cache's, even if others in the site only pass through.
  double KeptByStacksThatFree(const Survival& survival) const {
    double kept = 0;
    for (size_t at = 0; at < members_.size(); ++at) {
      const double allocated =
          attributed_.series[members_[at]]->At(timeline_.ticks[curve_.size() - 1]).allocated.value;
      if (survival.old_by_member[at] <= 2 * kFewShare * allocated &&
          StackTellsKind(attributed_.attributions[members_[at]]))
        kept += survival.old_by_member[at];
    }
    return kept;
  }

  Survivors Describe(uint32_t from, const Survival& survival) const {
    const Amount kept = Kept(from, mature_);
    const double start = StartOf(from);
    const double allocated = std::max(Allocated(start, StartOf(mature_)), kept.value);
    const double share = kept.value / allocated;
    const double earlier = std::min(Kept(CohortAt(0), from).value, share * AllocatedBy(start));
    // A load that falls as the run ends may have been taken for shutting down.
    double by_exit = 0;
    for (const uint32_t index : members_)
      by_exit += attributed_.series[index]->At(SIZE_MAX).allocated.value;
    const double young = share * (by_exit - AllocatedBy(StartOf(mature_)));

    double freed = 0;
    double freed_alike = 0;
    for (const Amount& amount : lifetimes_) {
      const double ratio = MeanSize(amount) / MeanSize(kept);
      freed += amount.value;
      if (ratio >= 1 / kKindSizeRatio && ratio <= kKindSizeRatio) freed_alike += amount.value;
    }
    const double of_kind = freed > 0 ? (allocated - kept.value) * freed_alike / freed : 0;
    const double freed_share = of_kind / (of_kind + kept.value);
    return {.bytes = std::min(earlier + kept.value + young, curve_.live.back().value),
            .bytes_per_second = timeline_.HasLongBeenIdle() && AtWorkUntil() < end_
                                    ? 0
                                    : kept.value / (StartOf(mature_) - start),
            .onset = MomentAt(start),
            .is_late = start > end_ / 4 && earlier < kept.value / 10,
            .outlive_their_kind = freed_share >= 1 - kFewShare &&
                                  KeptByStacksThatFree(survival) >= 0.75 * survival.old_bytes,
            .freed_share = freed_share};
  }

  // Returns whether late blocks are larger than early ones. A buffer that grows by being copied is
  // always young.
  bool BlocksGetLarger() const {
    const auto allocated = [&](double from, double to) {
      return curve_.allocated[MomentAt(to * end_)] - curve_.allocated[MomentAt(from * end_)];
    };
    const Amount early = allocated(kStartUpShare, 0.5);
    return early.value <= 0 || MeanSize(allocated(0.75, 1)) > kSameLoadRatio * MeanSize(early);
  }

  // Returns whether the young bytes are what Little's law predicts. That fails for a backlog, whose
  // blocks are all freed, but ever later.
  bool HoldsOnlyRecentBlocks() const {
    double freed = 0;
    double byte_seconds = 0;
    for (uint32_t lifetime = 0; lifetime < lifetimes_.size(); ++lifetime) {
      freed += lifetimes_[lifetime].value;
      byte_seconds +=
          lifetimes_[lifetime].value * (LifetimeEdge(lifetime) + LifetimeEdge(lifetime + 1)) / 2;
    }
    const double inherited =
        attributed_.profile.process.origin == Process::Origin::kForked ? curve_.bytes(0) : 0;
    const double young = curve_.live.back().value - Kept(0, mature_).value - inherited;
    return freed > 0 && young <= Allocated(end_ - kSameLoadRatio * byte_seconds / freed, end_) +
                                     3 * ErrorOf(std::max(young, 0.0));
  }

  const AttributedProfile& attributed_;
  const SeriesIds& members_;
  const Curve& curve_;
  const Timeline& timeline_;
  uint32_t age_record_;
  double now_;           // when the ages were written
  double origin_;        // when the first cohort began
  double end_;           // the end of the curve
  uint32_t first_;       // the first cohort after start-up
  uint32_t mature_ = 0;  // the first cohort that has not reached the horizon
  Cohorts cohorts_{};
  Lifetimes lifetimes_{};
};

}  // namespace

double MeanWorkingBytes(const AttributedProfile& attributed, const SeriesIds& members) {
  double byte_seconds = 0;
  for (const uint32_t index : members) {
    std::array<double, format::kLifetimeClassCount> freed{};
    for (const Series::AgeChange& change : attributed.profile.series[index].ages) {
      if (!format::IsCohortSlot(change.slot)) freed[change.slot / 2] = change.bytes;
    }
    for (uint32_t lifetime = 0; lifetime < freed.size(); ++lifetime)
      byte_seconds += freed[lifetime] * LifetimeEdge(lifetime);
  }
  const std::vector<AgeRecord>& records = attributed.profile.age_records;
  return byte_seconds > 0 ? byte_seconds / (records.back().steps * format::kAgeStepSeconds) : 0;
}

std::optional<Survival> EstimateSurvival(const AttributedProfile& attributed,
                                         const SeriesIds& members, const Curve& curve) {
  const Timeline& timeline = attributed.curves.timeline();
  const std::vector<AgeRecord>& records = attributed.profile.age_records;
  // What shutting down frees says nothing of lifetimes.
  const double end = timeline.seconds[std::min(timeline.shutdown, curve.size() - 1)];
  const auto after = std::ranges::upper_bound(records, end, {}, &AgeRecord::seconds);
  // Ages end early if their table was full.
  if (after == records.begin() || after[-1].seconds < end * 0.75 || end <= 0) return std::nullopt;
  return SurvivalEstimator(attributed, members, curve, after - records.begin() - 1).Run();
}

}  // namespace seep
