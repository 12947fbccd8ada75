#include "report/timeline/time_range.h"

#include <algorithm>
#include <cmath>

#include "interpose/format/quantity.h"
#include "report/model/error.h"
#include "report/timeline/tick_lookup.h"

namespace seep {
namespace {

// A range of indices that includes both its ends.
struct Span {
  size_t first = 0;
  size_t last = 0;
};

void CutPoints(Series& series, Span ticks) {
  Series::Point start = series.At(ticks.first);
  const Amount before = ticks.first == 0 ? Amount{} : start.allocated;
  std::erase_if(series.points, [&](const Series::Point& point) {
    return point.tick <= ticks.first || point.tick > ticks.last;
  });
  start.tick = ticks.first;
  if (!start.live.IsEmpty() || (ticks.first == 0 && !start.allocated.IsEmpty())) {
    series.points.insert(series.points.begin(), start);
  }
  for (Series::Point& point : series.points) {
    point.tick -= ticks.first;
    point.allocated = point.allocated - before;
  }
}

void CutPoints(Series::Backing& backing, Span censuses) {
  const Usage start = backing.At(censuses.first);
  std::erase_if(backing.points, [&](const auto& point) {
    return point.first <= censuses.first || point.first > censuses.last;
  });
  for (auto& point : backing.points) point.first -= censuses.first;
  backing.points.insert(backing.points.begin(), {0, start});
}

// Returns the census before the tick or the one after it, whichever is more like the tick. Either
// may have caught a spike.
size_t LikestCensus(const AttributedProfile& attributed, size_t tick) {
  const Profile& profile = attributed.profile;
  const size_t before = attributed.CensusAt(tick).value();
  const auto resident = static_cast<double>(AsRegularTick(profile, tick).resident_bytes);
  const auto distance = [&](size_t census) {
    return std::abs(profile.censuses[census].resident - resident);
  };
  const bool takes_next = before + 1 < profile.censuses.size() &&
                          distance(before) > resident / 20 &&
                          distance(before + 1) < distance(before);
  return before + (takes_next ? 1 : 0);
}

template <typename Timed>
void Keep(std::vector<Timed>& all, Span span, double origin) {
  all.resize(span.last + 1);
  all.erase(all.begin(), all.begin() + static_cast<ptrdiff_t>(span.first));
  for (Timed& each : all) each.seconds = std::max(0.0, each.seconds - origin);
}

}  // namespace

bool EndsBefore(const Profile& profile, const std::string& time) {
  return !profile.ticks.empty() && !profile.snapshot_reason && !profile.clock().counts_dumps &&
         format::ParseDuration(time).value_or(0) > profile.ticks.back().seconds;
}

Profile CutToRange(Profile profile, const std::string& from, const std::string& to) {
  if (from.empty() && to.empty()) return profile;
  RequireTicks(profile);
  Span ticks{0, profile.ticks.size() - 1};
  std::optional<Span> censuses;
  {
    const AttributedProfile attributed(profile, {});
    if (!from.empty()) ticks.first = FindTick(attributed, from);
    if (!to.empty() && to != "end") ticks.last = FindTick(attributed, to);
    if (!profile.censuses.empty()) {
      censuses = {ticks.first == 0 ? 0 : LikestCensus(attributed, ticks.first),
                  LikestCensus(attributed, ticks.last)};
      censuses->first = std::min(censuses->first, censuses->last);
    }
  }
  const double origin = ticks.first == 0 ? 0 : profile.ticks[ticks.first].seconds;
  const double end = profile.ticks[ticks.last].seconds;
  if (!from.empty() && ticks.first >= ticks.last) {
    throw Error(
        "in {}, the range must begin before it ends, and the nearest measurements are at {} and {}",
        profile.path, FormatDuration(origin), FormatDuration(end));
  }
  if (ticks.first == 0 && ticks.last + 1 == profile.ticks.size()) return profile;

  profile.time_range = {origin, end};
  if (ticks.last + 1 < profile.ticks.size()) {
    profile.process.ending = Process::Ending::kStopped;
    profile.process.termination.reset();
    profile.process.out_of_memory.clear();
    profile.inspection.reset();
    profile.holder_inspection.reset();
    std::erase_if(profile.marks, [&](const Mark& mark) { return mark.seconds > end; });
  }
  if (profile.process.termination) profile.process.termination->seconds -= origin;
  std::erase_if(profile.marks, [&](Mark& mark) { return (mark.seconds -= origin) < 0; });
  for (const size_t tick : {ticks.last, ticks.first})
    profile.ticks[tick] = AsRegularTick(profile, tick);
  Keep(profile.ticks, ticks, origin);
  if (censuses) {
    profile.censuses[censuses->last].seconds =
        std::min(profile.censuses[censuses->last].seconds, end);
    Keep(profile.censuses, *censuses, origin);
  }
  // A requested scan follows the tick that it was asked for with.
  std::erase_if(profile.scans, [&](const Scan& scan) {
    return scan.is_automatic ? scan.seconds < origin || scan.seconds > end
                             : !scan.IsAt(std::clamp(scan.seconds, origin, end));
  });
  for (Scan& scan : profile.scans) scan.seconds = std::max(0.0, scan.seconds - origin);
  // Earlier ages stay, at negative times, since later ones only say what has changed.
  std::erase_if(profile.age_records, [&](const AgeRecord& record) { return record.seconds > end; });
  for (AgeRecord& record : profile.age_records) record.seconds -= origin;
  for (Series& series : profile.series) {
    CutPoints(series, ticks);
    std::erase_if(series.ages, [&](const Series::AgeChange& change) {
      return change.record >= profile.age_records.size();
    });
    for (Series::Backing& backing : series.backings) CutPoints(backing, *censuses);
  }
  return profile;
}

}  // namespace seep
