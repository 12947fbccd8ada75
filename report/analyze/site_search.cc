#include "report/analyze/site_search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "report/analyze/replacements.h"
#include "report/analyze/sites.h"
#include "report/analyze/trend.h"

namespace seep {
namespace {

// Each frame gives two levels of the tree: its function, then its line. A last level tells apart
// what lies inside the first frame.
constexpr size_t kFramesSearched = 24;
constexpr size_t kLevels = 2 * kFramesSearched + 1;

// Callers that part further out than this are a poor name for the leak.
constexpr size_t kDeepestWrapper = 5;
constexpr size_t kManyCallers = 4;

struct Leak {
  Members members;
  std::optional<size_t> depth;  // unset until a caller's siblings show that it is the site
};

// Every series of a subtree is in exactly one of these.
struct Explanation {
  std::vector<Leak> leaks;
  Members level;  // shown not to grow
  Members unclear;
};

Members MembersOf(const std::vector<Leak>& leaks) {
  Members members;
  for (const Leak& leak : leaks) Append(members, leak.members);
  return members;
}

class Search {
 public:
  Search(const Subject& subject, const Curves& curves)
      : subject_(subject), curves_(curves), timeline_(curves.timeline()) {}

  SiteSearchResult Run(const Members& members) {
    Explanation all;
    const std::vector<Members> functions = Partition(members, 0);
    for (const Members& function : functions) Add(Explain(function, 1), all);
    SetAsideReplacements(functions, all);
    std::map<uint32_t, Members> by_function;
    for (const Leak& leak : all.leaks) {
      // Lines of one function are one site.
      const size_t depth = leak.depth.value_or(0);
      Append(by_function[FrameAt(leak.members[0], depth)->function_id], leak.members);
      for (size_t wrapper = 0; wrapper < depth; ++wrapper) {
        result_.wrappers.insert(FrameAt(leak.members[0], wrapper)->function_id);
      }
    }
    for (auto& [function, leaking] : by_function) {
      Append(leaking, TakeRisingRemainder(function, all.unclear));
      result_.leaks.push_back({std::move(leaking), function});
    }
    std::ranges::sort(all.unclear);
    if (Grows(all.unclear)) result_.leaks.push_back(Scattered(all.unclear));
    // Their callers may have been found to leak as a whole.
    Members leaking;
    for (const Group& leak : result_.leaks) Append(leaking, leak.members);
    std::erase_if(result_.replacements, [&](const Group& group) {
      return std::ranges::find(leaking, group.members[0]) != leaking.end();
    });
    return std::move(result_);
  }

 private:
  const Frame* FrameAt(uint32_t series, size_t depth) const {
    const Attribution& attribution = subject_.attributions[series];
    return depth < attribution.path.size() ? attribution.stack[attribution.path[depth]] : nullptr;
  }

  uint64_t Key(uint32_t series, size_t level) const {
    if (level + 1 == kLevels) {
      const Attribution& attribution = subject_.attributions[series];
      uint64_t hash = 0;
      for (uint32_t at = 0; at < attribution.path[0]; ++at) {
        hash = hash * 0x9e3779b97f4a7c15 + subject_.frames.IdOf(*attribution.stack[at]) + 1;
      }
      return hash;
    }
    const Frame* frame = FrameAt(series, level / 2);
    if (frame == nullptr) return 0;
    return 1 + (level % 2 == 0 ? frame->function_id : subject_.frames.IdOf(*frame));
  }

  std::vector<Members> Partition(const Members& members, size_t level) const {
    std::map<uint64_t, Members> by_key;
    for (const uint32_t series : members) by_key[Key(series, level)].push_back(series);
    std::vector<Members> parts;
    parts.reserve(by_key.size());
    for (auto& [key, part] : by_key) parts.push_back(std::move(part));
    return parts;
  }

  Curve Sum(const Members& members) const { return curves_.Sum(members); }

  // What a site also allocates, itself or through one helper, in amounts too small to judge alone.
  Members TakeRisingRemainder(uint32_t function, Members& unclear) const {
    Members own = unclear;
    std::erase_if(own, [&](uint32_t series) {
      const Frame* caller = FrameAt(series, 1);
      return FrameAt(series, 0)->function_id != function &&
             (caller == nullptr || caller->function_id != function);
    });
    if (!RisesMuch(own)) return {};
    unclear = Without(std::move(unclear), own);
    return own;
  }

  // Many small sites leak together. If one caller has the growth, the others' memory is not part of
  // it.
  Group Scattered(const Members& members) const {
    const size_t end = timeline_.shutdown;
    const size_t middle = timeline_.ticks[Midway(timeline_.seconds, 0, end)];
    Group group = UnderCommonCaller(subject_, members, [&](uint32_t index) {
      const Series& series = *subject_.series[index];
      return series.At(timeline_.ticks[end]).live.bytes - series.At(middle).live.bytes;
    });
    const Members others = Without(members, group.members);
    return Grows(group.members) && !RisesMuch(others) && !Grows(others) ? group : Group{members};
  }

  bool RisesMuch(const Members& members) const {
    const Curve curve = Sum(members);
    const size_t last = curve.size() - 1;
    return curve.bytes(Midway(timeline_.seconds, 0, last)) < 0.8 * curve.bytes(last);
  }

  bool Grows(const Members& members) const {
    return curves_.Bound(members) >= timeline_.smallest_leak &&
           Classify(timeline_, Sum(members)).grows();
  }

  // The sign of a change plays no part here. Setting aside those that happened to fall would leave
  // a remainder that seems to rise.
  bool IsLevel(const Curve& curve, const Trend& trend) const {
    const size_t last = curve.size() - 1;
    const size_t middle = Midway(timeline_.seconds, 0, last);
    const double error = curve.ChangeError(middle, last);
    if (std::abs(curve.bytes(last) - curve.bytes(middle)) + 2 * error < curve.bytes(last) / 4) {
      return true;
    }
    double highest = 0;
    for (const Amount& amount : curve.live) highest = std::max(highest, amount.bytes);
    return !IsUndecided(trend.shape) && highest > std::max(4 * timeline_.smallest_leak, 8 * error);
  }

  static void Add(Explanation from, Explanation& to) {
    std::ranges::move(from.leaks, std::back_inserter(to.leaks));
    Append(to.level, from.level);
    Append(to.unclear, from.unclear);
  }

  Explanation Explain(const Members& members, size_t level) {
    if (curves_.Bound(members) < timeline_.smallest_leak / 4) return {.unclear = members};
    const Curve curve = Sum(members);
    const Trend trend = Classify(timeline_, curve);

    std::vector<Members> children;
    if (curves_.Bound(members) >= timeline_.smallest_leak) {
      while (level < kLevels && (children = Partition(members, level)).size() == 1) ++level;
    }
    Explanation found;
    size_t leaking_children = 0;
    size_t level_children = 0;
    for (size_t index = 0; children.size() > 1 && index < children.size(); ++index) {
      Explanation child = Explain(children[index], level + 1);
      leaking_children += child.leaks.empty() ? 0 : 1;
      level_children += child.leaks.empty() && !child.level.empty() ? 1 : 0;
      Add(std::move(child), found);
    }
    if (trend.grows() && IsRelay(children, found, trend)) return {{{members}}};
    if (trend.shape == Shape::kLevelled && IsShareOfRest(members, found)) return {.level = members};
    const bool replaced = SetAsideReplacements(std::move(children), found);

    if (found.leaks.empty()) {
      if (!replaced && !found.level.empty() && Grows(found.unclear)) {
        return {{{found.unclear}}, found.level};
      }
      if (trend.grows()) return {{{members}}};
      return replaced || IsLevel(curve, trend) ? Explanation{.level = members}
             : found.level.empty()             ? Explanation{.unclear = members}
                                               : found;
    }
    const bool many_leak = leaking_children >= kManyCallers && leaking_children > level_children;
    return MergeOrSplit(std::move(found), level, many_leak);
  }

  // A rare path into a cache has few samples, and chance may draw a line through them. It is no
  // leak if it stays within sampling error of a fixed share of the other paths.
  bool IsShareOfRest(const Members& members, const Explanation& found) const {
    if (found.leaks.empty()) return false;
    const Members leaking = MembersOf(found.leaks);
    const Curve leak = Sum(leaking);
    const Curve rest = Sum(Without(members, leaking));
    const size_t end = std::min(leak.size(), rest.size()) - 1;
    if (rest.bytes(end) < 4 * leak.bytes(end)) return false;
    const double share = leak.bytes(end) / rest.bytes(end);
    for (size_t moment = 0; moment < end; ++moment) {
      const double error =
          std::max(leak.ChangeError(moment, end), std::sqrt(leak.live[end].variance) / 2);
      if (std::abs(leak.bytes(moment) - share * rest.bytes(moment)) > 3 * error) return false;
    }
    return true;
  }

  // Paths that take turns: each grows for a while and stops, and together they never do.
  bool IsRelay(const std::vector<Members>& children, const Explanation& found,
               const Trend& trend) const {
    const auto growth = [&](const Members& members) {
      const Curve curve = Sum(members);
      return curve.live.back().bytes - curve.bytes(std::min(trend.onset, curve.size() - 1));
    };
    if (children.size() < kManyCallers || growth(MembersOf(found.leaks)) > trend.growth / 2) {
      return false;
    }
    const auto share = trend.growth / static_cast<double>(4 * children.size());
    return std::cmp_greater_equal(std::ranges::count_if(children,
                                                        [&](const Members& child) {
                                                          return curves_.Bound(child) >= share &&
                                                                 growth(child) >= share;
                                                        }),
                                  kManyCallers);
  }

  // Whether the other stacks of a function hold or allocate enough, without leaking, to show that
  // the fate of its blocks is up to its callers.
  bool ShowsWrapper(const Members& leaking, const Explanation& found) const {
    const Curve leak = Sum(leaking);
    const double leaked = leak.live.back().bytes;
    if (curves_.Bound(found.level) >= leaked / 20) return true;
    const Curve others = Sum(found.unclear);
    const double allocated = others.allocated.back().bytes;
    const double kept_share = leaked / leak.allocated.back().bytes;
    return allocated >= leak.allocated.back().bytes / 4 &&
           others.live.back().bytes < allocated * kept_share / 10;
  }

  Explanation MergeOrSplit(Explanation found, size_t level, bool many_leak) const {
    const Members leaking = MembersOf(found.leaks);
    const size_t depth = level / 2;
    const bool parts_at_caller = level % 2 == 0 && level + 1 < kLevels;
    const bool sounds_like_wrapper =
        parts_at_caller && depth == 1 && !many_leak && SoundsLikeAllocator(*FrameAt(leaking[0], 0));
    const bool shows_wrapper = ShowsWrapper(leaking, found);
    const bool has_wrapper_below =
        std::ranges::any_of(found.leaks, [](const Leak& leak) { return leak.depth.has_value(); });
    const bool splits = (shows_wrapper && !many_leak) || sounds_like_wrapper;

    if (splits && depth <= kDeepestWrapper) {
      for (Leak& leak : found.leaks) {
        if (!leak.depth && FrameAt(leak.members[0], depth) != nullptr) leak.depth = depth;
      }
    } else if (!has_wrapper_below || many_leak) {
      found.leaks = {{leaking}};
      if (!shows_wrapper) {
        Append(found.leaks[0].members, std::exchange(found.unclear, {}));
        Append(found.leaks[0].members, std::exchange(found.level, {}));
      }
    }
    if (Grows(found.unclear)) found.leaks.push_back({std::exchange(found.unclear, {})});
    return found;
  }

  // Returns whether some leaks of a subtree only replace what the rest of it loses.
  bool SetAsideReplacements(std::vector<Members> children, Explanation& found) {
    if (found.leaks.empty()) return false;
    std::vector<Members> growing;
    growing.reserve(found.leaks.size());
    for (const Leak& leak : found.leaks) growing.push_back(leak.members);
    Members leaking = MembersOf(found.leaks);
    std::ranges::sort(leaking);
    for (Members& child : children) {
      std::erase_if(child,
                    [&](uint32_t series) { return std::ranges::binary_search(leaking, series); });
    }
    const std::vector<size_t> replacing = FindReplacements(curves_, growing, children);
    for (const size_t index : replacing) {
      const Members members = std::exchange(found.leaks[index].members, {});
      result_.replacements.push_back({members, FrameAt(members[0], 0)->function_id});
      Append(found.level, members);
    }
    std::erase_if(found.leaks, [](const Leak& leak) { return leak.members.empty(); });
    return !replacing.empty();
  }

  const Subject& subject_;
  const Curves& curves_;
  const Timeline& timeline_;
  SiteSearchResult result_;
};

}  // namespace

SiteSearchResult SearchSites(const Subject& subject, const Curves& curves, const Members& members) {
  return Search(subject, curves).Run(members);
}

}  // namespace seep
