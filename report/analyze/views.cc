#include "report/analyze/views.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "report/analyze/sites.h"

namespace seep {
namespace {

size_t PeakTick(const Profile& profile) {
  std::vector<double> changes(profile.ticks.size());
  for (const Series& series : profile.series) {
    double previous = 0;
    for (const Series::Point& point : series.points) {
      changes[point.tick] += point.live.bytes - previous;
      previous = point.live.bytes;
    }
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max_element(changes) - changes.begin();
}

}  // namespace

View BuildView(const Subject& subject, const Verdict& verdict, ViewKind kind) {
  const Profile& profile = subject.profile;
  View view{kind};
  if (profile.ticks.empty()) return view;
  const size_t tick = kind == ViewKind::kPeak ? PeakTick(profile) : profile.ticks.size() - 1;
  view.seconds = profile.ticks[tick].seconds;

  std::map<Stack, Amount> stacks;
  if (kind == ViewKind::kLeaks) {
    for (const Finding& suspect : verdict.suspects) {
      view.sites.push_back(suspect.site);
      for (const uint32_t index : suspect.series) {
        stacks[subject.attributions[index].stack] +=
            profile.series[index].At(suspect.last_tick).live;
      }
    }
  } else {
    const AmountOf amount_of = [&](const Series& series) {
      return kind == ViewKind::kAllocated ? series.At(tick).allocated : series.At(tick).live;
    };
    Members members = subject.active;
    std::erase_if(members,
                  [&](uint32_t index) { return amount_of(profile.series[index]).blocks == 0; });
    for (const uint32_t index : members) {
      stacks[subject.attributions[index].stack] += amount_of(profile.series[index]);
    }
    for (const Group& group : GroupByFunction(subject, members, {})) {
      view.sites.push_back(DescribeSite(subject, group, amount_of));
    }
    std::ranges::stable_sort(view.sites, std::greater{},
                             [](const Site& site) { return site.amount.bytes; });
  }

  for (const auto& [stack, amount] : stacks) {
    if (amount.blocks > 0) view.stacks.push_back({stack, amount});
    view.total += amount;
  }
  std::ranges::stable_sort(view.stacks, std::greater{},
                           [](const View::Entry& entry) { return entry.amount.bytes; });
  return view;
}

}  // namespace seep
