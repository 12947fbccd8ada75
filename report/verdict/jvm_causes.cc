#include "report/verdict/jvm_causes.h"

#include <algorithm>
#include <cmath>

#include "report/attribute/known_code.h"
#include "report/ledger/ledger_builder.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

// Cleaners run on a thread of their own, some time after the collection.
constexpr size_t kMomentsToClean = 4;

// Returns the first moment after the last collection that the counter counts, or 0 if there was
// none.
size_t AfterLast(const AttributedProfile& attributed, uint64_t Tick::*counter) {
  const std::vector<Tick>& ticks = attributed.profile.ticks;
  const std::vector<uint32_t>& moments = attributed.curves.timeline().ticks;
  return std::ranges::lower_bound(moments, ticks.back().*counter, {},
                                  [&](uint32_t tick) { return ticks[tick].*counter; }) -
         moments.begin();
}

// Returns whether that collection freed nearly all that the site had gained until then.
bool WasEmptied(const AttributedProfile& attributed, const SeriesIds& members,
                uint64_t Tick::*counter, size_t onset) {
  const Timeline& timeline = attributed.curves.timeline();
  const size_t after = AfterLast(attributed, counter);
  if (after == 0) return false;
  const double base = after > onset ? attributed.curves.BytesAt(members, onset) : 0;
  double before = 0;
  double least = HUGE_VAL;
  // A concurrent cycle is counted when it ends, which may be after it has cleared references.
  for (size_t moment = after - std::min(after, kMomentsToClean);
       moment < std::min(after + kMomentsToClean, timeline.ticks.size()); ++moment) {
    const double bytes = attributed.curves.BytesAt(members, moment) - base;
    if (moment < after) before = std::max(before, bytes);
    if (moment >= after) least = std::min(least, bytes);
  }
  return before >= timeline.smallest_leak && least <= kSurvivingShare * before;
}

// Returns what a JVM is expected to have taken for one purpose by this age, up to a constant.
double WarmUpBy(double age) {
  return kWarmUpBytes *
         (age < kWarmSeconds ? std::log(age / kWarmSeconds) : 1 - kWarmSeconds / age);
}

}  // namespace

Collections CollectionsSurvived(const AttributedProfile& attributed, const Assessment& assessment) {
  const Timeline& timeline = attributed.curves.timeline();
  const Curve& curve = assessment.curve;
  const double sizeable =
      std::max({timeline.smallest_leak / 2, kLostShare * assessment.growth.bytes,
                kSigmas * curve.ChangeError(assessment.growth.onset, curve.size() - 1) / 2});
  // What came after the last moment that has less than this is live throughout.
  size_t since = curve.size() - 1;
  while (since > assessment.growth.onset &&
         curve.bytes(since - 1) >= curve.bytes(assessment.growth.onset) + sizeable)
    --since;
  const Tick& first = attributed.profile.ticks[timeline.ticks[since]];
  const Tick& last = attributed.profile.ticks[timeline.ticks[std::max(since, curve.size() - 2)]];
  return {static_cast<double>(last.collections - first.collections),
          static_cast<double>(last.full_collections - first.full_collections)};
}

bool IsShownToBeGarbage(const AttributedProfile& attributed, const Assessment& assessment,
                        const Finding& finding) {
  const size_t onset = assessment.growth.onset;
  const Collections survived = finding.evidence.collections.value();
  return WasEmptied(attributed, finding.series, &Tick::full_collections, onset) ||
         (survived.full == 0 && WasEmptied(attributed, finding.series, &Tick::collections, onset));
}

double ExpectedWarmUp(const AttributedProfile& attributed) {
  const Profile& profile = attributed.profile;
  const double seconds = profile.ticks.back().seconds;
  const double age = profile.process.earlier_seconds + profile.clock().origin + seconds;
  return WarmUpBy(age) - WarmUpBy(age - seconds / 2);
}

Explanation ExplainAsWarmUp(const AttributedProfile& attributed, const Ledger& ledger,
                            const Growth& growth, const Finding& finding) {
  const std::string_view purpose = attributed.attributions[finding.series[0]].jvm_purpose;
  const bool has_culprit = finding.site.frame < finding.site.stack.size();
  // The compiler's arenas and the collector's tables come in bursts of many megabytes.
  const bool is_bursty = purpose == known::kJitCompiler || purpose == known::kCollector;
  double expected = ExpectedWarmUp(attributed);
  expected *= is_bursty ? kSigmas : has_culprit ? kStartUpShare : 1;
  if (purpose == known::kCollector && ledger.is_measured) {
    // A collector's tables are a few percent of the heap.
    const Curve heap = CurveOf(attributed, ledger, Breakdown::kJavaHeap);
    expected += (heap.live.back().value - heap.bytes(std::min(growth.onset, heap.size() - 1))) / 10;
  }
  if (growth.recent_bytes > expected && (growth.trend == Trend::kRising || !is_bursty)) return {};
  return {Cause::kWarmUp, !has_culprit};
}

}  // namespace seep
