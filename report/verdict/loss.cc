#include "report/verdict/loss.h"

#include <algorithm>

#include "report/verdict/parameters.h"

namespace seep {
namespace {

struct Scanned {
  double held = 0;
  double lost = 0;     // of what was allocated after start-up
  double samples = 0;  // of that, those to which not even a lost block points
};

Scanned SumScanned(const Subject& subject, const Members& members, const Scan& scan) {
  const Timeline& timeline = subject.curves.timeline();
  const uint32_t started = timeline.ticks[timeline.MomentAt(kStartUpShare / 2 * scan.seconds)];
  const uint32_t then = timeline.ticks[timeline.MomentAt(scan.seconds)];
  Scanned sum;
  for (const uint32_t index : members) {
    const Series& series = *subject.series[index];
    const auto [tick, live, allocated] = series.At(then);
    const double later = allocated.bytes - series.At(started).allocated.bytes;
    sum.lost += std::min(later, LostBytes(subject, index));
    for (const Scan::Holding& holding : scan.HoldingsOf(index)) {
      sum.held += holding.bytes;
      if (holding.referrer != Referrer::kNothing || live.bytes <= 0) continue;
      sum.samples += std::min(later, holding.bytes) /
                     std::max(live.variance / live.bytes, live.bytes / std::max(live.blocks, 1.0));
    }
  }
  return sum;
}

// What is freed was not lost. So the site's pointers are disguised if it later freed what the scan
// found lost, or if the scan missed even its working memory.
bool IsRefuted(const Subject& subject, const Members& members, const Scanned& scanned) {
  const double left = subject.curves.BytesAt(members, subject.curves.timeline().ticks.size() - 1);
  const double working = MeanWorkingBytes(subject, members);
  return left < scanned.lost / 2 || (working > kLostShare * scanned.lost &&
                                     scanned.held - scanned.lost < kLostShare * working);
}

}  // namespace

// A pointer that the scan cannot see makes a block look lost. So lost blocks count only where the
// site is seen to keep what it allocates after start-up, unless the user wants every one.
Loss EstimateLoss(const Subject& subject, const Members& members, const Assessment& assessment) {
  const Scan* scan = subject.profile.LastScan();
  if (scan == nullptr || scan->swapped_bytes > 0 || assessment.IsTurnover()) return {};
  double all_lost = 0;
  bool is_own = false;
  for (const uint32_t index : members) {
    const Attribution& attribution = subject.attributions[index];
    if (!attribution.jvm_purpose.empty()) return {};
    is_own |= attribution.stack[attribution.path[0]]->is_own;
    all_lost += LostBytes(subject, index);
  }
  if (all_lost == 0 || (is_own && CountsEveryLostBlock(subject.profile))) return {all_lost};

  const Scanned scanned = SumScanned(subject, members, *scan);
  const double smallest = subject.curves.timeline().smallest_leak;
  const bool is_kept =
      Grows(assessment.growth.form)
          ? scanned.lost >= std::max(kLostShare * std::min(scanned.held, assessment.growth.bytes),
                                     smallest / kSigmas)
          : scanned.lost >= smallest &&
                (assessment.survival ? assessment.survival->old_bytes >= smallest
                                     : scanned.lost < scanned.held / 2);
  if (!is_kept || scanned.samples <= 1 || IsRefuted(subject, members, scanned)) return {};
  // A register can hide the one pointer to a whole table or list, but not those to many blocks.
  return scanned.samples >= kFewestLostSamples ? Loss{scanned.lost} : Loss{0, scanned.lost};
}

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

}  // namespace seep
