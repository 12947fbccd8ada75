#include "report/timeline/snapshot.h"

#include <map>

#include "report/attribute/known_code.h"
#include "report/timeline/tick_lookup.h"

namespace seep {
namespace {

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

}  // namespace

Profile CutSnapshot(const AttributedProfile& attributed, size_t tick, const std::string& reason) {
  const Profile& profile = attributed.profile;
  RequireMemory(profile);
  Profile snapshot{.path = profile.path,
                   .process = profile.process,
                   .snapshot_reason = reason,
                   .events = profile.events & EventsWhere(&EventInfo::stays_live),
                   .warnings = profile.warnings,
                   .blind_spots = profile.blind_spots,
                   .pool_entries = profile.pool_entries};
  snapshot.process.termination.reset();
  std::vector<size_t> ticks{tick};
  const std::optional<size_t> census = attributed.CensusAt(tick);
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
    Series copy{.thread = series.thread,
                .resource = series.resource,
                .holds_pooled_blocks = series.holds_pooled_blocks};
    for (uint32_t index = 0; index < ticks.size(); ++index) {
      Series::Point point = series.At(ticks[index]);
      point.tick = index;
      if (point.live.count > 0 || !copy.points.empty()) copy.points.push_back(point);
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
