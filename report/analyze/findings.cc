#include "report/analyze/findings.h"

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

Finding DescribeCourse(const Timeline& timeline, const Curve& curve, const Trend& trend) {
  Finding finding{.last_tick = timeline.ticks[curve.size() - 1],
                  .shape = trend.shape,
                  .in_steps = trend.in_steps,
                  .since_seconds = trend.is_late ? timeline.seconds[trend.onset] : 0,
                  .bytes_per_second = trend.bytes_per_second,
                  .curve = Resample(timeline, curve)};
  if (trend.grows() && finding.bytes_per_second == 0) {
    finding.bytes_per_second =
        (curve.live.back().bytes - curve.bytes(0)) / timeline.seconds[curve.size() - 1];
  }
  return finding;
}

void Conclude(Verdict& verdict) {
  using enum Verdict::Conclusion;
  const bool is_open = verdict.is_in_doubt || !verdict.undecided.empty();
  verdict.conclusion = !verdict.suspects.empty() ? kLeak : is_open ? kUndecided : kNoLeak;
}

void RankSuspects(Verdict& verdict) {
  std::ranges::stable_sort(verdict.suspects, std::greater{}, [&](const Finding& finding) {
    const double grown = finding.bytes_per_second * (verdict.seconds - finding.since_seconds);
    return std::min({finding.site.amount.bytes, grown,
                     finding.usage ? finding.usage->resident + finding.usage->swapped : grown});
  });
}

void FileFinding(Finding finding, Verdict& verdict) {
  auto& list = finding.shape == Shape::kGrowing ? verdict.suspects
               : IsUndecided(finding.shape)     ? verdict.undecided
                                                : verdict.steady;
  list.push_back(std::move(finding));
}

}  // namespace seep
