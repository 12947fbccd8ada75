#include "report/verdict/findings.h"

#include <algorithm>

namespace seep {
namespace {

std::vector<double> Resample(const Timeline& timeline, const Curve& curve) {
  std::vector<double> points;
  size_t moment = 0;
  for (size_t point = 1; point <= kCurvePoints; ++point) {
    const double seconds =
        timeline.seconds[curve.size() - 1] * static_cast<double>(point) / kCurvePoints;
    while (moment + 1 < curve.size() && timeline.seconds[moment + 1] <= seconds) ++moment;
    points.push_back(curve.bytes(moment));
  }
  return points;
}

}  // namespace

Finding DescribeGrowth(const Timeline& timeline, const Curve& curve, const Growth& growth) {
  const Amount& allocated = curve.allocated.back();
  const double freed =
      allocated.value - curve.allocated[0].value - (curve.live.back().value - curve.bytes(0));
  return {.held = curve.live.back(),
          .last_tick = timeline.ticks[curve.size() - 1],
          .trend = growth.trend,
          .evidence = {.has_growth = growth.trend == Trend::kRising,
                       .freed_bytes = std::max(0.0, freed)},
          .in_steps = growth.in_steps,
          .since_seconds = growth.is_late ? timeline.seconds[growth.onset] : 0,
          .bytes_per_second = growth.bytes_per_second,
          .curve = Resample(timeline, curve)};
}

Decision Decide(const Finding& finding) {
  if (finding.explanation.cause != Cause::kNone)
    return finding.explanation.is_certain ? Decision::kHarmless : Decision::kUndecided;
  if (finding.evidence.ShowsLeak()) return Decision::kLeak;
  if (finding.evidence.has_growth) return Decision::kGrowing;
  return Grows(finding.trend) ? Decision::kUndecided : Decision::kHarmless;
}

void AddFinding(Finding finding, Verdict& verdict) {
  finding.decision = Decide(finding);
  auto& list = IsSuspect(finding.decision)                ? verdict.suspects
               : finding.decision == Decision::kUndecided ? verdict.undecided
                                                          : verdict.steady;
  list.push_back(std::move(finding));
}

void RankSuspects(Verdict& verdict) {
  std::ranges::stable_sort(verdict.suspects, std::greater{}, [&](const Finding& finding) {
    const double bytes = finding.site.amount.value;
    return std::pair(
        Grows(finding.trend),
        finding.usage ? std::min(bytes, finding.usage->resident + finding.usage->swapped) : bytes);
  });
}

void Conclude(Verdict& verdict) {
  using enum Verdict::Conclusion;
  const bool is_open =
      verdict.is_in_doubt || !verdict.undecided.empty() || !verdict.suspects.empty();
  verdict.conclusion = verdict.Count(Decision::kLeak) > 0 ? kLeak : is_open ? kUndecided : kNoLeak;
}

}  // namespace seep
