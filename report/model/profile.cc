#include "report/model/profile.h"

#include <algorithm>
#include <cmath>

#include "report/model/error.h"

namespace seep {

double Amount::Error() const { return 1.96 * std::sqrt(std::max(variance, 0.0)); }

Amount Series::Point::GrowthSince(const Point& earlier) const {
  const double either = earlier.live.variance + live.variance;
  const double added = allocated.variance - earlier.allocated.variance;
  const double removed = added - (live.variance - earlier.live.variance);
  return {live.value - earlier.live.value, live.count - earlier.live.count,
          std::min(either, std::abs(added) + std::abs(removed))};
}

Series::Point Series::At(size_t tick) const {
  const auto after = std::ranges::upper_bound(points, tick, {}, &Point::tick);
  return after == points.begin() ? Point{} : after[-1];
}

double Series::PeakValue() const {
  double peak = 0;
  for (const Point& point : points) peak = std::max(peak, point.live.value);
  return peak;
}

Usage Series::Backing::At(size_t census) const {
  const auto after = std::ranges::upper_bound(points, census, {}, &std::pair<size_t, Usage>::first);
  return after == points.begin() ? Usage{} : after[-1].second;
}

std::span<const Scan::Holding> Scan::HoldingsOf(uint32_t series) const {
  return {std::ranges::lower_bound(holdings, series, {}, &Holding::series),
          std::ranges::upper_bound(holdings, series, {}, &Holding::series)};
}

std::vector<Warning> Profile::AllWarnings() const {
  std::vector<Warning> all;
  all.reserve(blind_spots.size() + warnings.size());
  for (const std::string& reason : blind_spots) all.push_back({"blind_spot", reason});
  all.insert(all.end(), warnings.begin(), warnings.end());
  if (inspection) all.insert(all.end(), inspection->warnings.begin(), inspection->warnings.end());
  return all;
}

Profile OutlineOf(const Profile& profile) {
  Profile outline{.path = profile.path,
                  .import = profile.import,
                  .time_range = profile.time_range,
                  .process = profile.process,
                  .snapshot_reason = profile.snapshot_reason,
                  .marks = profile.marks,
                  .events = profile.events,
                  .modules = profile.modules,
                  .warnings = profile.warnings,
                  .blind_spots = profile.blind_spots,
                  .sharing = profile.sharing,
                  .children = profile.children,
                  .is_outline = true};
  std::erase_if(outline.modules, [](const ModuleFile& module) { return !module.is_program; });
  if (!profile.ticks.empty()) outline.ticks = {profile.ticks.front(), profile.ticks.back()};
  if (!profile.censuses.empty()) outline.censuses = {profile.censuses.back()};
  return outline;
}

double LengthOf(const Profile& profile) {
  const auto& termination = profile.process.termination;
  return std::max(profile.ticks.empty() ? 0 : profile.ticks.back().seconds,
                  termination ? termination->seconds : 0);
}

bool IsSameRun(const Profile& a, const Profile& b) {
  return !a.import && !b.import && a.process.pid == b.process.pid &&
         a.process.start_unix_seconds == b.process.start_unix_seconds;
}

void Usage::Add(const Usage& other, double sign) {
  for (const auto field : {&Usage::accessible, &Usage::reserved, &Usage::resident,
                           &Usage::droppable, &Usage::swapped, &Usage::areas, &Usage::unjoined}) {
    this->*field += sign * other.*field;
  }
}

void RequireTicks(const Profile& profile) {
  if (!profile.ticks.empty()) return;
  throw Error(
      "{} holds no measurements. {}", profile.path,
      profile.blind_spots.empty() ? "It is cut off before the first one" : profile.blind_spots[0]);
}

void RequireMemory(const Profile& profile) {
  if (profile.HasMemory()) return;
  throw Error("{} has no memory profile, only {}: use seep report to see that", profile.path,
              EventsText(profile.events));
}

}  // namespace seep
