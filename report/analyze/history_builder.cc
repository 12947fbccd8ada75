#include "report/analyze/history_builder.h"

#include <algorithm>
#include <set>

#include "report/analyze/views.h"
#include "report/sites/sites.h"
#include "report/timeline/tick_lookup.h"

namespace seep {
namespace {

constexpr size_t kMostTimes = 1000;
constexpr size_t kFewestInHistory = 8;

class HistoryBuilder {
 public:
  HistoryBuilder(const AttributedProfile& attributed, const Verdict& verdict,
                 const std::vector<Kind>& kinds)
      : attributed_(attributed),
        verdict_(verdict),
        kinds_(KindsToShow(verdict, kinds)),
        members_(attributed.Shown(kinds_)) {}

  History Run(size_t most_points) {
    if (attributed_.profile.ticks.empty()) return {};
    ChooseTimes(most_points);
    std::vector<bool> is_taken(attributed_.series.size());
    for (const auto* findings : verdict_.Shown()) {
      for (const Finding& finding : *findings) {
        const Site& site = finding.site;
        if (finding.series.empty() || std::ranges::count(kinds_, site.kind) == 0) continue;
        history_.sites.push_back(
            {site.name, site.Key(), site.kind, site.NamingFrame(), finding.decision});
        for (size_t at = 0; at < finding.series.size(); ++at) {
          const uint32_t index = finding.series[at];
          is_taken[index] = true;
          History::Track& track = AddTrack(index);
          if (findings == &verdict_.suspects) track.leaked = finding.amounts[at];
        }
      }
    }
    for (const Kind kind : std::set(kinds_.begin(), kinds_.end())) {
      SeriesIds rest = members_;
      std::erase_if(rest, [&](uint32_t index) {
        return is_taken[index] || attributed_.attributions[index].kind != kind;
      });
      for (const Group& group : GroupByFunction(attributed_, rest, {})) AddOtherSite(group);
    }
    return std::move(history_);
  }

 private:
  void ChooseTimes(size_t most_points) {
    const Profile& profile = attributed_.profile;
    const std::vector<uint32_t>& regular = attributed_.curves.timeline().ticks;
    const auto points_with = [this](size_t times) {
      size_t points = 0;
      for (const uint32_t index : members_) {
        points += std::min(times, attributed_.series[index]->points.size());
      }
      return points;
    };
    size_t count = std::min(regular.size(), kMostTimes);
    while (count > kFewestInHistory && points_with(count) > most_points) count -= count / 8;

    const size_t peak = PeakTick(attributed_, members_);
    const size_t end = regular[EndOfRun(attributed_)];
    std::set<size_t> chosen{regular.back(), end};
    if (!profile.snapshot_reason) {
      chosen.insert(peak);
      for (size_t at = 0; at < count; ++at) chosen.insert(regular[at * regular.size() / count]);
    }
    ticks_.assign(chosen.begin(), chosen.end());
    history_.peak = std::ranges::lower_bound(ticks_, peak) - ticks_.begin();
    history_.end = std::ranges::lower_bound(ticks_, end) - ticks_.begin();
    for (const size_t each : ticks_) {
      const Tick tick = AsRegularTick(profile, each);
      history_.times.push_back({tick.seconds, static_cast<double>(tick.resident_bytes),
                                static_cast<double>(tick.collections),
                                static_cast<double>(tick.full_collections)});
    }
  }

  // Adds a site that is no finding. It is named by the line of its heaviest stack.
  void AddOtherSite(const Group& group) {
    const uint32_t heaviest = std::ranges::max(group.members, {}, [this](uint32_t index) {
      return attributed_.curves.Bound({&index, 1});
    });
    const Site site =
        DescribeSite(attributed_, {{heaviest}, group.function}, [](uint32_t) { return Amount{}; });
    history_.sites.push_back({site.name, site.Key(), site.kind, site.NamingFrame()});
    for (const uint32_t index : group.members) AddTrack(index);
  }

  // Adds the series to the site that was added last.
  History::Track& AddTrack(uint32_t index) {
    const Series& series = *attributed_.series[index];
    const Series::Point first = series.At(0);
    const Series::Point last = series.At(SIZE_MAX);
    History::Track& track = history_.tracks.emplace_back(
        History::Track{.stack = &attributed_.attributions[index].stack,
                       .thread = series.thread,
                       .site = static_cast<uint32_t>(history_.sites.size() - 1),
                       .allocated = last.allocated,
                       .never_frees = last.allocated.value - first.allocated.value <=
                                      last.live.value - first.live.value + 1});
    for (const Series::Point& point : series.points) {
      const auto time_index =
          static_cast<uint32_t>(std::ranges::lower_bound(ticks_, point.tick) - ticks_.begin());
      if (!track.points.empty() && track.points.back().time_index == time_index)
        track.points.pop_back();
      if (point.live.value != (track.points.empty() ? 0 : track.points.back().value)) {
        track.points.push_back({time_index, point.live.value, point.live.count});
      }
      if (point.live.value > 0) {
        track.variance_per_unit =
            std::max(track.variance_per_unit, point.live.variance / point.live.value);
      }
    }
    return track;
  }

  const AttributedProfile& attributed_;
  const Verdict& verdict_;
  std::vector<Kind> kinds_;
  SeriesIds members_;
  std::vector<size_t> ticks_;  // one for each of the history's times
  History history_;
};

}  // namespace

History BuildHistory(const AttributedProfile& attributed, const Verdict& verdict,
                     const std::vector<Kind>& kinds, size_t most_points) {
  return HistoryBuilder(attributed, verdict, kinds).Run(most_points);
}

void LeaveOutShutdown(History& history) {
  if (history.end + 1 >= history.times.size()) return;
  history.omits_shutdown = true;
  history.times.resize(history.end + 1);
  history.peak = std::min(history.peak, history.end);
  for (History::Track& track : history.tracks) {
    std::erase_if(track.points,
                  [&](const History::Point& point) { return point.time_index > history.end; });
  }
}

}  // namespace seep
