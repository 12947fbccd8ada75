#include "report/analyze/garbage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/analyze/trend.h"
#include "report/model/units.h"

namespace seep {
namespace {

// A collection that leaves less than this share of a site has shown it to be garbage.
constexpr double kSurvivingShare = 0.25;
// Cleaners run on a thread of their own, some time after the collection.
constexpr size_t kMomentsToClean = 2;
constexpr std::string_view kHowToTell = "To tell, run jcmd PID GC.run while recording.";

// Whether the last full collection freed nearly all that the site then held.
bool WasEmptiedLastTime(const Subject& subject, const Curve& curve, const Finding& finding) {
  const Timeline& timeline = subject.curves.timeline();
  const auto full_collections = [&](uint32_t tick) {
    return subject.profile.ticks[tick].full_collections;
  };
  const size_t after =
      std::ranges::lower_bound(timeline.ticks, subject.profile.ticks.back().full_collections, {},
                               full_collections) -
      timeline.ticks.begin();
  if (after == 0) return false;
  const double before = curve.bytes(std::min(after, curve.size()) - 1);
  double least = after + kMomentsToClean < curve.size() ? before : BytesAtExit(subject, finding);
  for (size_t moment = after; moment < std::min(after + kMomentsToClean + 1, curve.size());
       ++moment) {
    least = std::min(least, curve.bytes(moment));
  }
  return before >= timeline.smallest_leak && least <= kSurvivingShare * before;
}

}  // namespace

void WeighCollections(const Subject& subject, const Curve& curve, size_t onset, Finding& finding) {
  if (WasEmptiedLastTime(subject, curve, finding)) {
    finding.shape = Shape::kGarbage;
    return;
  }
  // A collection at the very start of the growth had nothing to free.
  const std::vector<uint32_t>& ticks = subject.curves.timeline().ticks;
  while (onset + 1 < curve.size() && curve.bytes(onset) < curve.live.back().bytes / 20) ++onset;
  const Tick& first = subject.profile.ticks[ticks[onset]];
  const Tick& last = subject.profile.ticks.back();
  const auto all = static_cast<double>(last.collections - first.collections);
  const auto full = static_cast<double>(last.full_collections - first.full_collections);
  finding.may_be_garbage = full == 0;
  if (full > 0) {
    finding.notes.push_back(
        fmt::format("It kept growing through {}.", FormatCount(full, "full garbage collection")));
  } else if (all > 0) {
    finding.notes.push_back(
        fmt::format("It grew through {}, but none was a full one, so it may be garbage in the old "
                    "generation. {}",
                    FormatCount(all, "garbage collection pause"), kHowToTell));
  } else {
    finding.notes.push_back(fmt::format(
        "No garbage collection has run while this grew, so it may only await one. {}", kHowToTell));
  }
}

void WeighJavaObjects(const Subject& subject, const Curve& curve, size_t onset, Finding& finding) {
  const std::vector<Tick>& ticks = subject.profile.ticks;
  const std::vector<uint32_t>& moments = subject.curves.timeline().ticks;
  const auto collections = [&](uint32_t tick) { return ticks[tick].collections; };
  // What was allocated from this moment on may not have met a collection yet.
  const size_t tested = std::max<ptrdiff_t>(
      std::ranges::lower_bound(moments, collections(finding.last_tick), {}, collections) -
          moments.begin() - 1,
      0);
  double untested = 0;
  double freed = 0;
  for (const uint32_t index : finding.series) {
    const Series::Point now = subject.series[index]->At(finding.last_tick);
    const Series::Point then = subject.series[index]->At(moments[tested]);
    const Series::Point first = subject.series[index]->At(0);
    untested += now.allocated.bytes - then.allocated.bytes;
    freed += now.allocated.bytes - first.allocated.bytes - (now.live.bytes - first.live.bytes);
  }
  const double held = curve.live.back().bytes;
  const double survivors = held - untested - curve.bytes(std::min(onset, tested));
  if (survivors >= std::max(subject.curves.timeline().smallest_leak,
                            kSigmas * std::sqrt(curve.live.back().variance))) {
    WeighCollections(subject, curve, onset, finding);
  } else if (freed > held / 10) {
    finding.shape = Shape::kGarbage;
  } else {
    finding.shape = Shape::kMayBeGarbage;
    finding.notes.push_back(
        fmt::format("Too little of it has outlived a garbage collection. {}", kHowToTell));
  }
}

double BytesAtExit(const Subject& subject, const Finding& finding) {
  double bytes = 0;
  for (const uint32_t index : finding.series) {
    bytes += subject.series[index]->At(SIZE_MAX).live.bytes;
  }
  return bytes;
}

}  // namespace seep
