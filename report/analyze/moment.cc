#include "report/analyze/moment.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "interpose/format/quantity.h"
#include "report/analyze/balance.h"
#include "report/analyze/views.h"
#include "report/model/error.h"
#include "report/model/units.h"

namespace seep {
namespace {

constexpr size_t kMostMarksNamed = 20;

// Copies stacks from one profile to another, with only the frames and modules that they need.
class StackCopier {
 public:
  StackCopier(const Profile& from, Profile& to) : from_(from), to_(to) {}

  uint32_t Copy(uint32_t node) {
    if (node == StackNode::kNone) return node;
    if (const auto known = nodes_.find(node); known != nodes_.end()) return known->second;
    const StackNode copy{Copy(from_.nodes[node].parent), CopyLocation(from_.nodes[node].location)};
    to_.nodes.push_back(copy);
    return nodes_[node] = to_.nodes.size() - 1;
  }

  uint32_t CopyLocation(uint32_t index) {
    const auto [entry, added] = locations_.try_emplace(index, to_.locations.size());
    if (!added) return entry->second;
    Location& location = to_.locations.emplace_back(from_.locations[index]);
    if (location.kind == FrameKind::kNative) {
      const auto [module, is_new] = modules_.try_emplace(location.module, to_.modules.size());
      if (is_new) to_.modules.push_back(from_.modules[location.module]);
      location.module = module->second;
    }
    return entry->second;
  }

 private:
  const Profile& from_;
  Profile& to_;
  std::map<uint32_t, uint32_t> nodes_;
  std::map<uint32_t, uint32_t> locations_;
  std::map<size_t, size_t> modules_;
};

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
    throw Error("{} covers only {}, so it has no moment at {}", profile.path, FormatDuration(end),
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

void RequireMoment(const Profile& profile) {
  if (!profile.ticks.empty()) return;
  throw Error(
      "{} holds no moment. {}", profile.path,
      profile.blind_spots.empty() ? "It is cut off before its first tick" : profile.blind_spots[0]);
}

void RequireMemory(const Profile& profile) {
  if (profile.HasMemory()) return;
  throw Error("{} says nothing of memory: it holds {}. seep report shows that", profile.path,
              EventsText(profile.events));
}

size_t FindTick(const Subject& subject, const std::string& when) {
  const Profile& profile = subject.profile;
  RequireMoment(profile);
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
  if (when.empty() || when == "end") return subject.curves.timeline().ticks[EndOfRun(subject)];
  if (when == "start") return 0;
  if (when == "peak")
    return PeakTick(subject, subject.Of({Kind::kMalloc, Kind::kMapping, Kind::kMetaspace}));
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

Profile CutSnapshot(const Subject& subject, size_t tick, const std::string& reason) {
  const Profile& profile = subject.profile;
  RequireMemory(profile);
  constexpr EventSet kOfMemory{EventSet::Of(Event::kMemory).bits |
                               EventSet::Of(Event::kAlloc).bits};
  Profile snapshot{.path = profile.path,
                   .process = profile.process,
                   .snapshot_reason = reason,
                   .events = {profile.events.bits & kOfMemory.bits},
                   .warnings = profile.warnings,
                   .blind_spots = profile.blind_spots};
  snapshot.process.outcome.reset();
  std::vector<size_t> ticks{tick};
  const std::optional<size_t> census = subject.CensusAt(tick);
  if (census) {
    snapshot.censuses = {profile.censuses[*census]};
    // The ledger is carried forward from the tick of that census.
    size_t earlier = std::ranges::upper_bound(profile.ticks, profile.censuses[*census].seconds, {},
                                              &Tick::seconds) -
                     profile.ticks.begin();
    if (earlier > 0 && earlier - 1 < tick) ticks.insert(ticks.begin(), earlier - 1);
  }
  for (const size_t each : ticks) snapshot.ticks.push_back(AsRegularTick(profile, each));

  const auto scan =
      std::find_if(profile.scans.rbegin(), profile.scans.rend(), [&](const Scan& each) {
        return !each.is_automatic && each.IsAt(profile.ticks[tick].seconds);
      });
  if (scan != profile.scans.rend()) snapshot.scans.emplace_back(*scan).holdings.clear();
  StackCopier stacks(profile, snapshot);
  for (uint32_t number = 0; number < profile.series.size(); ++number) {
    const Series& series = profile.series[number];
    Series copy{0, series.thread, series.resource};
    for (uint32_t index = 0; index < ticks.size(); ++index) {
      Series::Point point = series.At(ticks[index]);
      point.tick = index;
      if (point.live.blocks > 0 || !copy.points.empty()) copy.points.push_back(point);
    }
    for (const Series::Backing& backing : series.backings) {
      const Usage usage = backing.At(*census);
      if (usage.accessible + usage.reserved == 0) continue;
      copy.backings.push_back({backing.file, backing.is_deleted, {{0, usage}}});
    }
    if (copy.points.empty() && copy.backings.empty()) continue;
    copy.leaf = stacks.Copy(series.leaf);
    for (Scan::Holding holding :
         snapshot.scans.empty() ? std::span<const Scan::Holding>() : scan->HoldingsOf(number)) {
      holding.series = snapshot.series.size();
      if (holding.referrer == Referrer::kGlobal)
        holding.location = stacks.CopyLocation(holding.location);
      snapshot.scans[0].holdings.push_back(holding);
    }
    snapshot.series.push_back(std::move(copy));
  }
  return snapshot;
}

}  // namespace seep
