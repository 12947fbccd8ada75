#include "report/verdict/loss.h"

#include <algorithm>

#include "report/verdict/parameters.h"

namespace seep {
namespace {

struct Scanned {
  double held = 0;
  double lost = 0;     // only what was allocated after start-up
  double samples = 0;  // the lost samples to which not even a lost block points
};

double LostIn(const Scan& scan, uint32_t series) {
  double lost = 0;
  for (const Scan::Holding& holding : scan.HoldingsOf(series))
    lost += IsLost(holding.referrer) ? holding.bytes : 0;
  return lost;
}

Scanned SumScanned(const AttributedProfile& attributed, const SeriesIds& members,
                   const Scan& scan) {
  const Timeline& timeline = attributed.curves.timeline();
  const uint32_t started = timeline.ticks[timeline.MomentAt(kStartUpShare / 2 * scan.seconds)];
  const uint32_t then = timeline.ticks[timeline.MomentAt(scan.seconds)];
  Scanned sum;
  for (const uint32_t index : members) {
    const Series& series = *attributed.series[index];
    const auto [tick, live, allocated] = series.At(then);
    const double later = allocated.value - series.At(started).allocated.value;
    sum.lost += std::min(later, LostIn(scan, index));
    for (const Scan::Holding& holding : scan.HoldingsOf(index)) {
      sum.held += holding.bytes;
      if (holding.referrer != Referrer::kNothing || live.value <= 0) continue;
      sum.samples += std::min(later, holding.bytes) /
                     std::max(live.variance / live.value, live.value / std::max(live.count, 1.0));
    }
  }
  return sum;
}

// Returns whether the site's pointers must be disguised, because what is freed was not lost. They
// are if it later freed what the scan found lost, or if the scan missed even its working memory.
bool IsRefuted(const AttributedProfile& attributed, const SeriesIds& members,
               const Scanned& scanned) {
  const double left =
      attributed.curves.BytesAt(members, attributed.curves.timeline().ticks.size() - 1);
  if (left < scanned.lost / 2) return true;
  const double working = MeanWorkingBytes(attributed, members);
  return working > kLostShare * scanned.lost && scanned.held - scanned.lost < kLostShare * working;
}

// A pointer that the scan cannot see makes a block look lost. So lost blocks count only where the
// site is seen to keep what it allocates after start-up, unless every block was recorded and the
// user asked for the scan.
Loss EstimateLossFrom(const Scan& scan, const AttributedProfile& attributed,
                      const SeriesIds& members, const Assessment& assessment) {
  if (scan.swapped_bytes > 0 || assessment.IsTurnover()) return {};
  bool is_own = false;
  double all_lost = 0;
  for (const uint32_t index : members) {
    const Attribution& attribution = attributed.attributions[index];
    if (!attribution.jvm_purpose.empty()) return {};
    is_own |= attribution.PathFrame(0)->is_own;
    all_lost += LostIn(scan, index);
  }
  if (all_lost == 0 || (is_own && CountsEveryLostBlock(attributed.profile))) return {all_lost};

  const Scanned scanned = SumScanned(attributed, members, scan);
  const double smallest = attributed.curves.timeline().smallest_leak;
  const bool is_kept =
      Grows(assessment.growth.trend)
          ? scanned.lost >= std::max(kLostShare * std::min(scanned.held, assessment.growth.bytes),
                                     smallest / kSigmas)
          : scanned.lost >= smallest &&
                (assessment.survival ? assessment.survival->old_bytes >= smallest
                                     : scanned.lost < scanned.held / 2);
  if (!is_kept || scanned.samples <= 1 || IsRefuted(attributed, members, scanned)) return {};
  // A register can hide the one pointer to a whole table or list, but not those to many blocks.
  return scanned.samples >= kFewestLostSamples ? Loss{scanned.lost} : Loss{0, scanned.lost};
}

}  // namespace

Loss EstimateLoss(const AttributedProfile& attributed, const SeriesIds& members,
                  const Assessment& assessment) {
  const Scan* scan = attributed.profile.LastScan();
  if (attributed.inspected && Grows(assessment.growth.trend)) scan = &*attributed.inspected;
  return scan != nullptr ? EstimateLossFrom(*scan, attributed, members, assessment) : Loss{};
}

double LostBytes(const AttributedProfile& attributed, uint32_t series) {
  const Scan* scan = attributed.profile.LastScan();
  return scan != nullptr ? LostIn(*scan, series) : 0;
}

double LostBytes(const AttributedProfile& attributed, const SeriesIds& members) {
  double lost = 0;
  for (const uint32_t index : members) lost += LostBytes(attributed, index);
  return lost;
}

bool CountsEveryLostBlock(const Profile& profile) {
  return profile.HasRequestedScan() && profile.process.ending == Process::Ending::kExited &&
         !profile.ticks.empty() && profile.ticks.back().interval == 0 &&
         profile.LastScan()->seconds >= profile.ticks.back().seconds;
}

}  // namespace seep
