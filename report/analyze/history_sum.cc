#include "report/analyze/history_sum.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace seep {
namespace {

constexpr double kMostSteps = 1000;
constexpr double kFewestSteps = 16;

// Joins the changes of one time. They must be in order.
void JoinEqualTimes(std::vector<History::Point>& changes) {
  std::vector<History::Point> joined;
  for (const History::Point& change : changes) {
    if (joined.empty() || joined.back().time_index != change.time_index)
      joined.push_back({change.time_index});
    joined.back().value += change.value;
    joined.back().count += change.count;
  }
  changes.assign(joined.begin(), joined.end());
  changes.shrink_to_fit();
}

}  // namespace

uint32_t HistorySum::IndexOf(double seconds) const {
  return static_cast<uint32_t>(std::ceil(seconds / step_));
}

void HistorySum::AddPoints(const Changes& points, const std::vector<uint32_t>& indices, bool lasts,
                           Changes& to) {
  const auto known = std::ssize(to);
  History::Point before;
  for (const History::Point& point : points) {
    to.push_back(
        {indices[point.time_index], point.value - before.value, point.count - before.count});
    before = point;
  }
  if (!lasts) to.push_back({indices.back() + 1, -before.value, -before.count});
  std::ranges::inplace_merge(to, to.begin() + known, {}, &History::Point::time_index);
  JoinEqualTimes(to);
  points_ += to.size() - known;
}

void HistorySum::Coarsen() {
  step_ *= 2;
  points_ = 0;
  const auto halve = [this](Changes& changes) {
    for (History::Point& change : changes) change.time_index = (change.time_index + 1) / 2;
    JoinEqualTimes(changes);
    points_ += changes.size();
  };
  halve(resident_);
  for (History::Track& track : sum_.tracks) halve(track.points);
}

void HistorySum::Add(const History& history, const Replica& source, StackPool::Copier& copier) {
  if (history.times.empty()) return;
  sum_.omits_shutdown |= history.omits_shutdown && source.lasts;
  last_seconds_ = std::max(last_seconds_, source.start_seconds + history.times.back().seconds);
  end_seconds_ = std::max(end_seconds_, source.start_seconds + history.times[history.end].seconds);
  while (last_seconds_ > kMostSteps * step_) Coarsen();

  const auto own = static_cast<double>(source.verdict.memory.last().resident);
  const double counted_elsewhere = source.resident - own;
  std::vector<uint32_t> indices;
  Changes resident;
  for (const History::TimePoint& time : history.times) {
    resident.push_back(
        {static_cast<uint32_t>(indices.size()), std::max(0.0, time.resident - counted_elsewhere)});
    // Snapshots are added up as of one time.
    indices.push_back(
        source.profile->snapshot_reason ? 0 : IndexOf(source.start_seconds + time.seconds));
  }
  AddPoints(resident, indices, source.lasts, resident_);

  for (const History::Track& track : history.tracks) {
    History::Site site = history.sites[track.site];
    site.frame = copier.Copy(site.frame);
    const auto [known_site, is_new_site] =
        sites_.try_emplace({site.key, IsSuspect(site.decision)}, sum_.sites.size());
    if (is_new_site) sum_.sites.push_back(site);
    Decision& decision = sum_.sites[known_site->second].decision;
    decision = std::min(decision, site.decision);

    const History::Track fresh{.stack = copier.Copy(track.stack),
                               .thread = copier.Copy(track.thread),
                               .site = known_site->second,
                               .never_frees = true};
    const auto [place, is_new] =
        tracks_.try_emplace({fresh.stack, fresh.thread.data(), fresh.site}, sum_.tracks.size());
    History::Track& sum = is_new ? sum_.tracks.emplace_back(fresh) : sum_.tracks[place->second];
    sum.leaked += track.leaked;
    sum.allocated += track.allocated;
    sum.variance_per_unit = std::max(sum.variance_per_unit, track.variance_per_unit);
    sum.never_frees &= track.never_frees && source.lasts;
    AddPoints(track.points, indices, source.lasts, sum.points);
  }
  while (points_ > most_points_ && last_seconds_ > kFewestSteps * step_) Coarsen();
}

// Only the steps at which some process has a time become times of the sum.
History HistorySum::Finish() {
  if (last_seconds_ < 0) return {};
  std::vector<uint32_t> steps;
  double resident = 0;
  for (const History::Point& change : resident_) {
    steps.push_back(change.time_index);
    sum_.times.push_back(
        {std::min(change.time_index * step_, last_seconds_), resident += change.value});
  }
  sum_.times.back().seconds = last_seconds_;
  const auto place_of = [&](uint32_t step) {
    return std::min<size_t>(std::ranges::lower_bound(steps, step) - steps.begin(),
                            steps.size() - 1);
  };
  std::vector<double> totals(steps.size());
  for (History::Track& track : sum_.tracks) {
    History::Point now;
    for (History::Point& point : track.points) {
      now = {static_cast<uint32_t>(place_of(point.time_index)), now.value + point.value,
             now.count + point.count};
      totals[now.time_index] += point.value;
      point = now;
    }
  }
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  sum_.peak = std::ranges::max_element(totals) - totals.begin();
  sum_.end = place_of(IndexOf(end_seconds_));
  return std::move(sum_);
}

}  // namespace seep
