#include "report/verdict/replacements.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "report/verdict/floor.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

// Returns the top from which the curve falls until the end with no sizeable recovery, if it does.
std::optional<size_t> StartOfSteadyFall(const Timeline& timeline, const Curve& curve) {
  std::vector<double> backwards;
  for (size_t moment = timeline.shutdown + 1; moment-- > 0;)
    backwards.push_back(curve.bytes(moment));
  const auto top = std::ranges::max_element(backwards);
  const size_t moment = timeline.shutdown - (top - backwards.begin());
  const double loss = *top - backwards[0];
  const bool is_steady = DeepestFall({backwards.begin(), top + 1}, 0) <= loss / 2;
  return is_steady && loss > kSigmas * curve.ChangeError(moment, timeline.shutdown)
             ? std::optional(moment)
             : std::nullopt;
}

// Returns whether most of the gain came while the others were freeing. What a site gained before
// the others began to free, it did not replace.
bool GrewWithLoss(const Timeline& timeline, const Curve& gaining, const Curve& losing, size_t top) {
  const auto freed = [&](size_t moment) {
    return losing.allocated[moment].value - losing.bytes(moment);
  };
  const double early = gaining.bytes(top) - gaining.bytes(0) - (freed(top) - freed(0));
  return early <= (gaining.bytes(timeline.shutdown) - gaining.bytes(0)) / 3;
}

// Returns by how much gain and loss differ, as a share of what chance and the slack allow. They
// must match in both halves of the fall.
double Mismatch(const Timeline& timeline, const Curve& gaining, const Curve& losing, size_t top) {
  const size_t end = timeline.shutdown;
  const size_t middle = Midway(timeline.seconds, top, end);
  double mismatch = 0;
  for (const auto& [from, to] : {std::pair(top, middle), {middle, end}, {top, end}}) {
    const double gain = gaining.bytes(to) - gaining.bytes(from);
    const double loss = losing.bytes(from) - losing.bytes(to);
    if (loss <= gain / 3 || gain <= 0) return HUGE_VAL;
    const double error = std::hypot(gaining.ChangeError(from, to), losing.ChangeError(from, to));
    mismatch =
        std::max(mismatch, std::abs(gain - loss) / std::hypot(kReplacingSlack * gain, 3 * error));
  }
  return mismatch;
}

// Returns the memory that a site of this kind would add to. What was mapped before the start has no
// owner.
double Whole(const Census& census, Kind kind, bool is_counted) {
  if (is_counted) return *census.heap_counted;
  if (kind == Kind::kThread) return census.held[Census::kStacks];
  if (kind == Kind::kFile) return census.areas;
  const double unowned = census.held[Census::kUnknown] + census.swapped;
  if (kind == Kind::kMalloc) return unowned + census.held[Census::kAllocator] + census.heap_absent;
  return unowned + census.held[Census::kMappings] + census.held[Census::kSharedMemory];
}

// Returns how fast anonymous resident memory grew from that moment on, as a share of the site's
// rate.
double ShareOfResidentGrowth(const AttributedProfile& attributed, const Finding& finding,
                             size_t from) {
  const Timeline& timeline = attributed.curves.timeline();
  const Curve curve = attributed.curves.Sum(finding.series);
  std::vector<double> times;
  std::vector<double> whole;
  std::vector<double> own;
  for (size_t moment = from; moment < curve.size(); ++moment) {
    const Tick& tick = attributed.profile.ticks[timeline.ticks[moment]];
    times.push_back(tick.seconds);
    whole.push_back(static_cast<double>(tick.resident_bytes) -
                    static_cast<double>(tick.resident_file_bytes));
    own.push_back(curve.bytes(moment));
  }
  const double own_rate = times.size() > 1 ? Slope(times, own) : 0;
  return own_rate > 0 ? Slope(times, whole) / own_rate : 0;
}

}  // namespace

std::vector<bool> FindReplacements(const AttributedProfile& attributed,
                                   std::span<const SeriesIds> growing,
                                   std::span<const SeriesIds> others) {
  const Curves& curves = attributed.curves;
  const Timeline& timeline = curves.timeline();
  std::vector<bool> best(growing.size());
  if (growing.empty()) return best;
  // Groups that swing or stay level would only hide the loss. Small ones count only if they fall
  // together.
  SeriesIds small;
  SeriesIds falling;
  for (const SeriesIds& members : others) {
    if (curves.Bound(members) < timeline.smallest_leak) {
      Append(small, members);
    } else if (StartOfSteadyFall(timeline, curves.Sum(members))) {
      Append(falling, members);
    }
  }
  if (StartOfSteadyFall(timeline, curves.Sum(small))) Append(falling, small);
  const Curve losing = curves.Sum(falling);
  const std::optional<size_t> top = StartOfSteadyFall(timeline, losing);
  if (!top) return best;

  std::vector<bool> may_replace;
  for (const SeriesIds& members : growing)
    may_replace.push_back(GrewWithLoss(timeline, curves.Sum(members), losing, *top));
  // A small leak could hide in the error of a large loss. So if the sites that allocate through the
  // losers' own functions explain it, no other is excused.
  const auto function_of = [&](uint32_t index) {
    const Attribution& attribution = attributed.attributions[index];
    return attribution.stack[attribution.path.empty() ? 0 : attribution.path[0]]->function_id;
  };
  std::set<uint32_t> functions;
  for (const uint32_t index : falling) functions.insert(function_of(index));
  SeriesIds kin;
  for (size_t at = 0; at < growing.size(); ++at) {
    best[at] = may_replace[at] && std::ranges::any_of(growing[at], [&](uint32_t index) {
                 return functions.contains(function_of(index));
               });
    if (best[at]) Append(kin, growing[at]);
  }
  if (Mismatch(timeline, curves.Sum(kin), losing, *top) < 1) return best;
  best.assign(best.size(), false);
  // A leak may be among the growing sites, so this tries all of them, each alone, and all but each.
  double least = 1;
  for (size_t choice = 0; choice <= 2 * growing.size(); ++choice) {
    std::vector<bool> chosen(growing.size(), choice % 2 == 0);
    if (choice > 0) chosen[(choice - 1) / 2].flip();
    SeriesIds members;
    for (size_t at = 0; at < growing.size(); ++at) {
      chosen[at] = chosen[at] && may_replace[at];
      if (chosen[at]) Append(members, growing[at]);
    }
    const double mismatch = Mismatch(timeline, curves.Sum(members), losing, *top);
    if (mismatch >= least) continue;
    least = mismatch;
    best = std::move(chosen);
  }
  return best;
}

Explanation ExplainByOlderMemory(const AttributedProfile& attributed, const Finding& finding,
                                 size_t onset) {
  const Kind kind = finding.site.kind;
  const Timeline& timeline = attributed.curves.timeline();
  const std::vector<Census>& censuses = attributed.profile.censuses;
  // A cache may have filled first, so the later half decides.
  const size_t from =
      finding.trend == Trend::kRising ? Midway(timeline.seconds, onset, timeline.shutdown) : onset;
  size_t last = attributed.CensusAt(finding.last_tick).value_or(0);
  // A carried count takes the samples' growth for real, which is what is in question.
  if (kind == Kind::kMalloc && last > 0 && censuses[last].count_is_carried) --last;
  if (last == 0) {
    if (kind == Kind::kMalloc &&
        ShareOfResidentGrowth(attributed, finding, from) >= 2 * kReplacingSlack)
      return {};
    return {Cause::kReplacing, false,
            "There is no breakdown of resident memory to check it against, so it may only replace "
            "memory from before the recording began."};
  }
  const size_t first = std::min(*attributed.CensusAt(timeline.ticks[from]), last - 1);
  const bool is_counted =
      kind == Kind::kMalloc &&
      std::all_of(&censuses[first], &censuses[last] + 1,
                  [](const Census& census) { return census.heap_counted.has_value(); });
  const std::vector<Usage> usage = attributed.SumUsage(finding.series);
  std::vector<double> times;
  std::vector<double> whole;
  std::vector<double> own;
  for (size_t index = first; index <= last; ++index) {
    times.push_back(censuses[index].seconds);
    whole.push_back(Whole(censuses[index], kind, is_counted));
    own.push_back(kind == Kind::kMalloc
                      ? attributed.curves.BytesAt(finding.series, timeline.MomentAt(times.back()))
                  : kind == Kind::kFile ? usage[index].areas
                                        : usage[index].held());
  }
  const double own_rate = Slope(times, own);
  const double share = own_rate > 0 ? Slope(times, whole) / own_rate : 1;
  if (share >= 2 * kReplacingSlack) return {};
  // Without the allocator's count, a leak that fills free space looks the same.
  const bool is_level = share < kReplacingSlack / 2;
  return {Cause::kReplacing, is_level && (is_counted || kind != Kind::kMalloc),
          fmt::format(
              "{} as a whole {}. So {} replaces memory from before the recording began, or fills "
              "space that was free.",
              kind == Kind::kMalloc ? "The heap" : "Memory of this kind",
              is_level ? "did not grow with it" : fmt::format("grew {:.0f}% as fast", 100 * share),
              is_level ? "this" : "most of this")};
}

}  // namespace seep
