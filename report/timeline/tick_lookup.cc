#include "report/timeline/tick_lookup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "interpose/format/quantity.h"
#include "report/model/error.h"
#include "report/model/units.h"

namespace seep {
namespace {

constexpr size_t kMostMarksNamed = 20;
// The end of the run is moved back if shutting down releases this share of resident memory.
constexpr double kShutdownRelease = 0.025;

size_t TickAtTime(const Profile& profile, const std::string& when) {
  const std::optional<double> seconds = format::ParseDuration(when);
  if (!seconds) {
    std::set<std::string> marks;
    for (const Mark& mark : profile.marks) {
      if (marks.size() < kMostMarksNamed) marks.insert(mark.name);
    }
    throw Error(
        "\"{}\" is not a time such as 90s or 1h30m, nor start, peak, end or a mark of {}{}{}", when,
        profile.path, marks.empty() ? "" : ", which has: ", fmt::join(marks, ", "));
  }
  if (profile.clock().counts_dumps) {
    throw Error("the times of the dumps up to {} are not known: choose among the files instead",
                profile.path);
  }
  const double end = profile.ticks.back().seconds;
  if (*seconds > 1.01 * end + 0.05) {
    throw Error("{} covers only {}, so {} is past its end", profile.path, FormatDuration(end),
                FormatDuration(*seconds));
  }
  return std::ranges::min_element(profile.ticks, {},
                                  [&](const Tick& tick) {
                                    return tick.is_peak ? HUGE_VAL
                                                        : std::abs(tick.seconds - *seconds);
                                  }) -
         profile.ticks.begin();
}

}  // namespace

size_t EndOfRun(const AttributedProfile& attributed) {
  const Timeline& timeline = attributed.curves.timeline();
  const std::vector<double>& resident = timeline.resident_bytes;
  const SeriesIds blocks = attributed.Of({Kind::kMalloc});
  const Curve heap = attributed.curves.SumToEnd(blocks);
  const size_t last = heap.size() - 1;
  if (attributed.profile.snapshot_reason) return last;
  const size_t most_heap = attributed.curves.Sum(blocks).size() - 1;
  const double much = resident[most_heap] * kShutdownRelease;
  if (heap.bytes(most_heap) - heap.bytes(last) > much) return most_heap;
  size_t most_resident = timeline.shutdown;
  for (size_t moment = timeline.shutdown; moment <= last; ++moment) {
    if (resident[moment] >= resident[most_resident]) most_resident = moment;
  }
  return resident[most_resident] - resident[last] > much ? most_resident : last;
}

size_t PeakTick(const AttributedProfile& attributed, const SeriesIds& members) {
  std::vector<double> changes(attributed.profile.ticks.size());
  for (const uint32_t index : members) {
    double previous = 0;
    for (const Series::Point& point : attributed.series[index]->points) {
      changes[point.tick] += point.live.value - previous;
      previous = point.live.value;
    }
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max_element(changes) - changes.begin();
}

size_t FindTick(const AttributedProfile& attributed, const std::string& when) {
  const Profile& profile = attributed.profile;
  RequireTicks(profile);
  if (profile.snapshot_reason && !when.empty() && when != "end") {
    throw Error("{} is a snapshot, and has only one moment: use the recording", profile.path);
  }
  const auto mark =
      std::ranges::find(profile.marks.rbegin(), profile.marks.rend(), when, &Mark::name);
  if (mark != profile.marks.rend()) {
    auto tick = std::ranges::lower_bound(profile.ticks, mark->seconds, {}, &Tick::seconds);
    while (tick != profile.ticks.end() && tick->is_peak) ++tick;
    return std::min<size_t>(tick - profile.ticks.begin(), profile.ticks.size() - 1);
  }
  if (when.empty() || when == "end")
    return attributed.curves.timeline().ticks[EndOfRun(attributed)];
  if (when == "start") return 0;
  if (when == "peak")
    return PeakTick(attributed, attributed.Of({Kind::kMalloc, Kind::kMapping, Kind::kMetaspace}));
  return TickAtTime(profile, when);
}

Tick AsRegularTick(const Profile& profile, size_t tick) {
  size_t regular = tick;
  while (regular > 0 && profile.ticks[regular].is_peak) --regular;
  Tick result = profile.ticks[regular];
  result.seconds = profile.ticks[tick].seconds;
  result.is_peak = false;
  return result;
}

}  // namespace seep
