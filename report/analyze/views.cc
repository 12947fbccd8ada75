#include "report/analyze/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/sites/sites.h"
#include "report/timeline/tick_lookup.h"

namespace seep {
namespace {

class ViewBuilder {
 public:
  ViewBuilder(const AttributedProfile& attributed, const Verdict& verdict, ViewKind kind,
              std::vector<Kind> kinds)
      : attributed_(attributed),
        profile_(attributed.profile),
        verdict_(verdict),
        kinds_(std::move(kinds)),
        view_{kind},
        is_leak_(attributed.series.size()) {
    for (const Finding& suspect : verdict.suspects) {
      for (const uint32_t index : suspect.series) is_leak_[index] = true;
    }
  }

  View Run(Sites sites) {
    view_.title = "Recorded";
    if (profile_.ticks.empty()) return std::move(view_);
    const size_t tick = view_.kind == ViewKind::kPeak
                            ? PeakTick(attributed_, attributed_.Shown(kinds_))
                            : profile_.ticks.size() - 1;
    view_.seconds = profile_.ticks[tick].seconds;
    view_.title = Title();
    if (view_.kind == ViewKind::kLeaks && !ShowsAllGrowth()) {
      AddLeaks();
    } else {
      AddAll(sites, [&](uint32_t index) {
        const Series::Point point = attributed_.series[index]->At(tick);
        if (view_.kind == ViewKind::kLeaks)
          return point.GrowthSince(attributed_.series[index]->At(0));
        return view_.kind == ViewKind::kAllocated ? point.allocated : point.live;
      });
    }
    return std::move(view_);
  }

 private:
  // Returns whether the view of leaks shows every stack that grew. A range may be too short for a
  // verdict, but the user still asks what grew in it.
  bool ShowsAllGrowth() const {
    return profile_.OmitsStart() && verdict_.conclusion == Verdict::Conclusion::kTooShort;
  }

  std::string Title() const {
    const std::string now = verdict_.clock.FormatTime(view_.seconds);
    const std::string range = fmt::format("from {} to {}", verdict_.clock.FormatTime(0), now);
    const std::string end = profile_.time_range ? "after " + now : "at the end";
    switch (view_.kind) {
      case ViewKind::kLeaks:
        if (ShowsAllGrowth()) return "Gained " + range;
        return profile_.OmitsStart() ? "Gained by the suspects " + range
                                     : "Gained by the suspects, " + end;
      case ViewKind::kLive:
        return profile_.snapshot_reason ? "Live" : "Live " + end;
      case ViewKind::kPeak:
        return "Live at the peak, after " + now;
      case ViewKind::kAllocated:
        return profile_.time_range ? "Allocated " + range : "Allocated over the whole run";
    }
    return {};
  }

  static bool IsWorthAnEntry(const Amount& amount) {
    return !amount.IsEmpty() && amount.value >= 0;
  }

  void Add(uint32_t index, Amount amount) {
    const Attribution& attribution = attributed_.attributions[index];
    amount.count = std::max(amount.count, 0.0);
    view_.stacks.push_back({&attribution.stack, attributed_.series[index]->thread, attribution.kind,
                            is_leak_[index], amount});
    view_.total += amount;
  }

  void AddLeaks() {
    for (const Finding& suspect : verdict_.suspects) {
      if (std::ranges::count(kinds_, suspect.site.kind) == 0) continue;
      view_.sites.push_back(suspect.site);
      for (size_t at = 0; at < suspect.series.size(); ++at) {
        if (IsWorthAnEntry(suspect.amounts[at])) Add(suspect.series[at], suspect.amounts[at]);
      }
    }
  }

  void AddAll(Sites sites, const AmountOf& amount_of) {
    const SeriesIds shown = attributed_.Shown(kinds_);
    for (const Kind kind : std::set(kinds_.begin(), kinds_.end())) {
      SeriesIds members = shown;
      std::erase_if(members,
                    [&](uint32_t index) { return attributed_.attributions[index].kind != kind; });
      std::erase_if(members, [&](uint32_t index) { return !IsWorthAnEntry(amount_of(index)); });
      for (const uint32_t index : members) Add(index, amount_of(index));
      if (sites == Sites::kWithout) continue;
      for (const Group& group : GroupByFunction(attributed_, members, {})) {
        view_.sites.push_back(DescribeSite(attributed_, group, amount_of));
      }
    }
    std::ranges::stable_sort(view_.sites, std::greater{},
                             [](const Site& site) { return site.amount.value; });
  }

  const AttributedProfile& attributed_;
  const Profile& profile_;
  const Verdict& verdict_;
  std::vector<Kind> kinds_;
  View view_;
  std::vector<bool> is_leak_;
};

}  // namespace

std::vector<Kind> KindsToShow(const Verdict& verdict, const std::vector<Kind>& wanted) {
  if (!wanted.empty()) return wanted;
  std::vector<Kind> kinds{Kind::kMalloc, Kind::kMapping, Kind::kMetaspace, Kind::kPool,
                          Kind::kMemoryFile};
  if (!verdict.events.Has(Event::kMemory)) kinds = {Kind::kJavaObject};
  for (const auto* findings : {&verdict.suspects, &verdict.undecided}) {
    for (const Finding& finding : *findings) kinds.push_back(finding.site.kind);
  }
  return kinds;
}

View BuildView(const AttributedProfile& attributed, const Verdict& verdict, ViewKind kind,
               const std::vector<Kind>& kinds, Sites sites) {
  return ViewBuilder(attributed, verdict, kind, KindsToShow(verdict, kinds)).Run(sites);
}

View BuildEventView(const AttributedProfile& attributed, const Verdict& verdict, Event event,
                    Sites sites) {
  View view =
      BuildView(attributed, verdict, StaysLive(event) ? ViewKind::kAllocated : ViewKind::kLive,
                {KindOf(event)}, sites);
  view.event = event;
  view.title = InfoOf(event).title;
  const Profile& profile = attributed.profile;
  if (event == Event::kLock && !profile.time_range && !profile.snapshot_reason) {
    for (const std::vector<uint32_t>& cycle : profile.deadlocks) {
      std::vector<View::Entry>& threads = view.deadlocks.emplace_back();
      for (const uint32_t index : cycle)
        threads.push_back({&attributed.attributions[index].stack, profile.series[index].thread});
    }
  }
  if (event == Event::kCpu && !profile.ticks.empty() && verdict.filter.empty()) {
    view.process_nanos =
        static_cast<double>(profile.ticks.back().cpu_nanos) -
        (profile.OmitsStart() ? static_cast<double>(profile.ticks[0].cpu_nanos) : 0);
  }
  return view;
}

}  // namespace seep
