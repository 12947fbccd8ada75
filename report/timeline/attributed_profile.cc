#include "report/timeline/attributed_profile.h"

#include <algorithm>

namespace seep {
namespace {

constexpr double kSmallestFilling = 128 << 10;

// Returns whether the calls tell less than the pages do: an arena that is mapped at once and
// touched bit by bit, or pages that are given back and then used again.
bool FillsWithoutCalls(const Profile& profile, const Series& series,
                       const std::vector<Usage>& usage) {
  struct Span {
    double early = 0;
    double late = 0;  // the most, since shutting down may release it
  } committed, held;
  const double end = profile.ticks.back().seconds;
  for (size_t census = 0; census < usage.size(); ++census) {
    const double seconds = profile.censuses[census].seconds;
    if (seconds <= end / 4) held.early = usage[census].held();
    if (seconds > end / 4) held.late = std::max(held.late, usage[census].held());
  }
  for (const Series::Point& point : series.points) {
    if (profile.ticks[point.tick].seconds <= end / 4) {
      committed.early = committed.late = point.live.value;
    }
    committed.late = std::max(committed.late, point.live.value);
  }
  const double filled = held.late - held.early;
  return (filled >= kSmallestFilling && committed.late - committed.early < filled / 2) ||
         held.late > 1.25 * committed.late + kSmallestFilling;
}

Series ByResidence(const Profile& profile, const Series& series, const std::vector<Usage>& usage) {
  std::vector<double> held;
  held.reserve(usage.size());
  for (const Usage& each : usage) held.push_back(each.held());
  Series measured = series;
  measured.points = PointsFromCensuses(profile, held);
  for (Series::Point& point : measured.points) {
    point.allocated.count = std::max(1.0, series.At(point.tick).allocated.count);
    if (point.live.value > 0) point.live.count = std::max(1.0, series.At(point.tick).live.count);
  }
  return measured;
}

// Each sample that was found stands for an equal share of what its series holds at the end.
std::optional<Scan> InspectionAsScan(const Profile& profile,
                                     std::span<const Series* const> series) {
  if (!profile.inspection || !profile.scans.empty() || profile.ticks.empty()) return std::nullopt;
  const SampledHoldings holdings_of = HoldingsBySeries(*profile.inspection, series.size());
  Scan scan{.seconds = profile.ticks.back().seconds};
  for (uint32_t index = 0; index < series.size(); ++index) {
    const double live = series[index]->At(SIZE_MAX).live.value;
    for (const Holding* holding : holdings_of[index]) {
      const Referrer referrer = holding->holder.root != Holder::Root::kLost ? Referrer::kHeap
                                : holding->holder.path.empty()              ? Referrer::kNothing
                                                                            : Referrer::kLostBlock;
      scan.holdings.push_back({.series = index,
                               .referrer = referrer,
                               .bytes = live / static_cast<double>(holdings_of[index].size())});
    }
  }
  return scan;
}

}  // namespace

AttributedProfile::AttributedProfile(const Profile& source,
                                     const std::vector<std::string>& own_prefixes)
    : profile(source),
      frames(source),
      pools(source, frames),
      attributions(Attribute(own_prefixes)),
      is_filtered_out(source.series.size()),
      series(MeasureSeries()),
      curves(source, series,
             {Of({Kind::kMalloc}), Of({Kind::kMapping, Kind::kFile}), Of({Kind::kThread})}),
      inspected(InspectionAsScan(source, series)) {}

std::vector<Attribution> AttributedProfile::Attribute(
    const std::vector<std::string>& own_prefixes) {
  const Roles roles(frames, own_prefixes);
  unmatched_prefixes = roles.unmatched();
  for (uint32_t id = 0; id < frames.all().size(); ++id) {
    if (roles.IsApplication(id)) frames.MarkAsOwn(id);
  }
  std::vector<Attribution> all;
  all.reserve(profile.series.size());
  for (const Series& each : profile.series) {
    Attribution& attribution = all.emplace_back(roles.Attribute(each));
    if (profile.IsInspection()) {
      attribution = {frames.StackOf(each), {0}};
      if (each.resource == Resource::kFile) attribution.kind = Kind::kMapping;
      if (each.resource == Resource::kMapping) attribution.kind = Kind::kMetaspace;
      continue;
    }
    // The JVM also loads classes and the like while a pool's code is running.
    if (attribution.jvm_purpose.empty() && attribution.kind != Kind::kOtherJvm &&
        attribution.kind != Kind::kGcTables)
      attribution.pool = pools.OfChunks(each, attribution.stack);
    attribution.is_chunk = attribution.pool != nullptr && pools.IsSeen(*attribution.pool);
    if (attribution.kind == Kind::kPool && !attribution.is_chunk)
      attribution.pool = Pools::OfEntry(attribution.stack[0]->function);
  }
  return all;
}

std::vector<const Series*> AttributedProfile::MeasureSeries() {
  std::vector<const Series*> all;
  for (uint32_t index = 0; index < profile.series.size(); ++index) {
    const Series& each = *all.emplace_back(&profile.series[index]);
    const Kind kind = attributions[index].kind;
    if (!StaysLive(EventOf(each.resource))) {
      Series& spent = remeasured_.emplace_back(each);
      for (Series::Point& point : spent.points) point.live = point.allocated;
      all.back() = &spent;
    }
    if ((kind != Kind::kMapping && kind != Kind::kFile) || each.backings.empty()) continue;
    const std::vector<Usage> usage = SumUsage({index});
    if (!profile.ticks.empty() && FillsWithoutCalls(profile, each, usage)) {
      all.back() = &remeasured_.emplace_back(ByResidence(profile, each, usage));
    }
  }
  return all;
}

SeriesIds AttributedProfile::Of(std::span<const Kind> kinds) const {
  SeriesIds members;
  for (uint32_t index = 0; index < series.size(); ++index) {
    const bool is_used = !series[index]->points.empty() || !series[index]->backings.empty();
    if (is_used && std::ranges::count(kinds, attributions[index].kind) > 0) {
      members.push_back(index);
    }
  }
  return members;
}

SeriesIds AttributedProfile::Shown(std::span<const Kind> kinds) const {
  SeriesIds members = Of(kinds);
  const bool has_blocks = std::ranges::count(kinds, Kind::kPool) > 0;
  std::erase_if(members, [&](uint32_t index) {
    return is_filtered_out[index] || (has_blocks && attributions[index].is_chunk);
  });
  return members;
}

SeriesIds AttributedProfile::OfPool(const Pool& pool, std::initializer_list<Kind> kinds) const {
  SeriesIds members = Of(kinds);
  std::erase_if(members, [&](uint32_t index) {
    const Attribution& attribution = attributions[index];
    return attribution.pool != &pool || (attribution.kind == Kind::kPool && attribution.is_chunk);
  });
  return members;
}

std::vector<Usage> AttributedProfile::SumUsage(const SeriesIds& members) const {
  std::vector<Usage> sums(profile.censuses.size());
  for (const uint32_t index : members) {
    for (const Series::Backing& backing : profile.series[index].backings) {
      Usage previous;
      for (const auto& [census, usage] : backing.points) {
        sums[census].Add(usage);
        sums[census].Add(previous, -1);
        previous = usage;
      }
    }
  }
  for (size_t census = 1; census < sums.size(); ++census) sums[census].Add(sums[census - 1]);
  return sums;
}

std::optional<size_t> AttributedProfile::CensusAt(size_t tick) const {
  const auto& censuses = profile.censuses;
  if (censuses.empty()) return std::nullopt;
  // A census follows its tick.
  if (tick + 1 >= profile.ticks.size()) return censuses.size() - 1;
  const auto after =
      std::ranges::lower_bound(censuses, profile.ticks[tick + 1].seconds, {}, &Census::seconds);
  return std::max<ptrdiff_t>(after - censuses.begin(), 1) - 1;
}

}  // namespace seep
