#include "report/verdict/assessment.h"

#include <algorithm>

#include "report/verdict/parameters.h"

namespace seep {
namespace {

// Pools start a few threads as they go, and each has megabytes of stack.
Form FormInThreads(const Curve& curve, const Growth& growth) {
  const double gained = curve.live.back().blocks - curve.live[growth.onset].blocks;
  if (!Grows(growth.form) || gained >= kFewestThreads) return growth.form;
  return growth.form == Form::kRising && gained > kFewestGains ? Form::kUneven : Form::kStepped;
}

Growth ChooseGrowth(const Growth& of_floor, const std::optional<Survival>& survival) {
  if (!survival || !survival->survivors) return of_floor;
  const Survivors& survivors = *survival->survivors;
  // Where little is freed, the curve is the more exact, and is up to date.
  if (survivors.freed_share < kFewShare) return of_floor;
  return {.form = Form::kRising,
          .bytes = survivors.bytes,
          .recent_bytes = survivors.bytes / 2,
          .bytes_per_second = survivors.bytes_per_second,
          .onset = survivors.onset,
          .is_late = survivors.is_late};
}

// A pointer that the scan cannot see makes a block look lost. So lost blocks count only where the
// site is seen to keep what it allocates after start-up, unless the user wants every one.
double LostEvidence(const Subject& subject, const Members& members, const Assessment& assessment) {
  const Scan* scan = subject.profile.LastScan();
  if (scan == nullptr || scan->swapped_bytes > 0 || assessment.IsTurnover()) return 0;
  const Timeline& timeline = subject.curves.timeline();
  const size_t moment = std::min(timeline.MomentAt(scan->seconds), assessment.curve.size() - 1);
  const uint32_t started = timeline.ticks[timeline.MomentAt(kStartUpShare / 2 * scan->seconds)];
  double all_lost = 0;
  double lost = 0;  // of what was allocated after start-up
  double samples = 0;
  bool is_own = false;
  for (const uint32_t index : members) {
    const Attribution& attribution = subject.attributions[index];
    if (!attribution.jvm_purpose.empty()) return 0;
    is_own |= attribution.stack[attribution.path[0]]->is_own;
    const Series& series = *subject.series[index];
    const auto [tick, live, allocated] = series.At(timeline.ticks[moment]);
    const double later = allocated.bytes - series.At(started).allocated.bytes;
    all_lost += LostBytes(subject, index);
    lost += std::min(later, LostBytes(subject, index));
    for (const Scan::Holding& holding : scan->HoldingsOf(index)) {
      if (holding.referrer != Referrer::kNothing || live.bytes <= 0) continue;
      samples += std::min(later, holding.bytes) /
                 std::max(live.variance / live.bytes, live.bytes / std::max(live.blocks, 1.0));
    }
  }
  if (is_own && CountsEveryLostBlock(subject.profile)) return all_lost;
  // A register can hide the one pointer to a whole table or list, but not those to many blocks.
  if (samples < kFewestLostSamples) return 0;
  if (Grows(assessment.growth.form)) {
    const double grown = std::min(assessment.curve.bytes(moment), assessment.growth.bytes);
    return lost >= std::max(kLostShare * grown, timeline.smallest_leak / kSigmas) ? lost : 0;
  }
  const double kept = assessment.survival ? std::min(lost, assessment.survival->old_bytes) : 0;
  return kept >= timeline.smallest_leak ? kept : 0;
}

}  // namespace

double LostBytes(const Subject& subject, uint32_t series) {
  double lost = 0;
  const Scan* scan = subject.profile.LastScan();
  for (const Scan::Holding& holding :
       scan != nullptr ? scan->HoldingsOf(series) : std::span<const Scan::Holding>()) {
    if (IsLost(holding.referrer)) lost += holding.bytes;
  }
  return lost;
}

bool CountsEveryLostBlock(const Profile& profile) {
  return profile.HasRequestedScan() && profile.process.ending == Process::Ending::kExited &&
         !profile.ticks.empty() && profile.ticks.back().interval == 0 &&
         profile.LastScan()->seconds >= profile.ticks.back().seconds;
}

Assessment Assess(const Subject& subject, const Members& members) {
  const Timeline& timeline = subject.curves.timeline();
  Assessment assessment{subject.curves.Sum(members)};
  // A mapping that is judged by its resident pages has no ages for those.
  const bool has_ages =
      std::ranges::none_of(members, [&](uint32_t index) { return subject.IsJudgedByPages(index); });
  if (has_ages && IsLongEnoughToJudge(timeline))
    assessment.survival = EstimateSurvival(subject, members, assessment.curve);
  assessment.growth = ChooseGrowth(EstimateGrowth(timeline, assessment.curve), assessment.survival);
  if (subject.attributions[members[0]].kind == Kind::kThread)
    assessment.growth.form = FormInThreads(assessment.curve, assessment.growth);
  assessment.lost_bytes = LostEvidence(subject, members, assessment);
  return assessment;
}

}  // namespace seep
