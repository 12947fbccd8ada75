#include "report/verdict/site_search.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "report/sites/wrappers.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

// Each frame gives two levels of the tree: its function, then its line. A last level tells apart
// what lies inside the first frame.
constexpr size_t kFramesSearched = 24;
constexpr size_t kLevels = 2 * kFramesSearched + 1;

// A site with more blocks than this is not taken for a pool, since the chunks that go to other
// callers would be a small share.
constexpr double kFewChunks = 32;

// The series of a subtree, by what the search has found. A series whose growth is only turnover is
// in none of the lists.
struct Classification {
  SeriesIds suspect;
  SeriesIds quiet;  // large enough to be assessed alone, and not suspect
  SeriesIds small;
};

class SiteSearch {
 public:
  SiteSearch(const AttributedProfile& attributed, const Curves& curves, const Assessor& assess)
      : attributed_(attributed), curves_(curves), timeline_(curves.timeline()), assess_(assess) {}

  SiteSearchResult Run(const SeriesIds& members) const {
    Classification classes = Classify(members, 0);
    SiteSearchResult result;
    if (classes.suspect.empty()) return result;
    result.wrappers = FindWrappers(attributed_, classes.suspect, Without(members, classes.suspect));
    SeriesIds scattered;
    for (Group& group : GroupByFunction(attributed_, classes.suspect, result.wrappers)) {
      if (!IsSuspect(group.members)) {
        Append(scattered, group.members);
        continue;
      }
      Append(group.members, TakeSmallParts(*group.function, classes.small));
      Append(group.members, TakeChunks(group.members, classes.quiet));
      Append(group.members, TakeChunks(group.members, classes.small));
      result.suspects.push_back(std::move(group));
    }
    if (IsSuspect(scattered)) result.suspects.push_back({std::move(scattered)});
    return result;
  }

 private:
  uint64_t Key(uint32_t series, size_t level) const {
    if (level + 1 == kLevels) {
      const Attribution& attribution = attributed_.attributions[series];
      uint64_t hash = 0;
      for (uint32_t at = 0; at < attribution.path[0]; ++at) {
        hash = hash * 0x9e3779b97f4a7c15 + attributed_.frames.IdOf(*attribution.stack[at]) + 1;
      }
      return hash;
    }
    const Frame* frame = attributed_.FrameAt(series, level / 2);
    if (frame == nullptr) return 0;
    return 1 + (level % 2 == 0 ? frame->function_id : attributed_.frames.IdOf(*frame));
  }

  // Splits the members at the first level from `level` on at which they differ, and advances
  // `level` to it. Returns nothing if they never differ.
  std::map<uint64_t, SeriesIds> Partition(const SeriesIds& members, size_t& level) const {
    for (; level < kLevels && members.size() > 1; ++level) {
      std::map<uint64_t, SeriesIds> parts;
      for (const uint32_t series : members) parts[Key(series, level)].push_back(series);
      if (parts.size() > 1) return parts;
    }
    return {};
  }

  bool IsLarge(const SeriesIds& members) const {
    return curves_.Bound(members) >= timeline_.smallest_leak;
  }
  bool IsSuspect(const SeriesIds& members) const {
    return IsLarge(members) && assess_(members).IsSuspect();
  }

  // Returns what the members gained from a moment until the end of the run.
  double Gain(const SeriesIds& members, size_t from) const {
    return curves_.BytesAt(members, timeline_.shutdown) - curves_.BytesAt(members, from);
  }

  // Returns the series of a suspect sum that have a part in its growth. A buffer that several
  // functions enlarge passes from one to the next, so it shows only together with the series that
  // lost it.
  SeriesIds Contributors(const SeriesIds& members, const Growth& growth) const {
    const size_t onset = growth.is_late ? growth.onset : growth.onset / 4;
    SeriesIds gaining;
    SeriesIds changing;
    for (const uint32_t series : members) {
      const double gain = Gain({series}, onset);
      if (gain > 0) gaining.push_back(series);
      if (gain != 0 || curves_.BytesAt({series}, onset) == 0) changing.push_back(series);
    }
    return IsSuspect(gaining) ? gaining : IsSuspect(changing) ? changing : members;
  }

  bool HasGainedSinceStartUp(const SeriesIds& members) const {
    const size_t started =
        timeline_.MomentAt(kStartUpShare * timeline_.seconds[timeline_.shutdown]);
    return Gain(members, started) > kFewShare * curves_.BytesAt(members, timeline_.shutdown);
  }

  // Takes out of `small` what the function also allocates, itself or through one callee, in amounts
  // too small to assess alone.
  SeriesIds TakeSmallParts(uint32_t function, SeriesIds& small) const {
    SeriesIds parts = small;
    std::erase_if(parts, [&](uint32_t series) {
      const Frame* caller = attributed_.FrameAt(series, 1);
      return attributed_.FrameAt(series, 0)->function_id != function &&
             (caller == nullptr || caller->function_id != function);
    });
    if (!HasGainedSinceStartUp(parts)) return {};
    small = Without(std::move(small), parts);
    return parts;
  }

  // Takes the other chunks of the site's pool out of `others`. A pool charges each of its few
  // chunks to whichever caller happens to find it full. So the chunks that one instruction of an
  // allocator took after start-up belong together.
  SeriesIds TakeChunks(const SeriesIds& site, SeriesIds& others) const {
    const auto held = [&](uint32_t series) {
      return attributed_.series[series]->At(timeline_.ticks[timeline_.shutdown]).live;
    };
    const uint32_t heaviest =
        std::ranges::max(site, {}, [&](uint32_t series) { return held(series).value; });
    const Amount own = held(heaviest);
    const Stack& stack = attributed_.attributions[heaviest].stack;
    if (own.count > kFewChunks || stack.size() < 3 || !stack[1]->is_own ||
        !(SoundsLikeAllocator(*stack[1]) || SoundsLikeAllocator(*stack[2])))
      return {};
    SeriesIds chunks = others;
    std::erase_if(chunks, [&](uint32_t series) {
      const Stack& other = attributed_.attributions[series].stack;
      const Amount theirs = held(series);
      return other.size() < 3 || other[1] != stack[1] || theirs.count > own.count ||
             kKindSizeRatio * theirs.value * own.count < own.value * theirs.count ||
             !HasGainedSinceStartUp({series});
    });
    SeriesIds whole = site;
    Append(whole, chunks);
    if (chunks.empty() || !IsSuspect(whole)) return {};
    others = Without(std::move(others), chunks);
    return chunks;
  }

  // Assesses `pool` as one group, and moves its suspect series out of the other lists.
  void AssessPool(const SeriesIds& pool, Classification& classes) const {
    if (!IsLarge(pool)) return;
    const Assessment assessment = assess_(pool);
    if (!assessment.IsSuspect() && !assessment.IsTurnover()) return;
    const SeriesIds taken = assessment.IsTurnover() ? pool : Contributors(pool, assessment.growth);
    if (!assessment.IsTurnover()) Append(classes.suspect, taken);
    classes.small = Without(std::move(classes.small), taken);
    classes.quiet = Without(std::move(classes.quiet), taken);
  }

  // Returns whether the paths take turns at growing. Each then grows for a while and stops, and
  // only the last is suspect alone.
  bool IsRelay(const SeriesIds& members, const Classification& classes, size_t paths) const {
    if (paths <= kFewestGains || classes.suspect.empty()) return false;
    const Assessment whole = assess_(members);
    // Together they grow as steadily early as late, which a leak beside a cache does not.
    const size_t middle = Midway(timeline_.seconds, 0, timeline_.shutdown);
    return whole.IsSuspect() && Gain(members, middle) > whole.growth.bytes / 3 &&
           Gain(classes.suspect, 0) < kSlowingShare * whole.growth.bytes;
  }

  // Returns whether the suspect part stays within sampling error of a fixed share of the other
  // paths. A rare path into a cache has few samples, and chance may draw a line through them.
  bool IsShareOfRest(const SeriesIds& members, const SeriesIds& suspect) const {
    if (suspect.empty() || suspect.size() == members.size()) return false;
    const Assessment part = assess_(suspect);
    const Curve rest = curves_.Sum(Without(members, suspect));
    const size_t end = std::min(part.curve.size(), rest.size()) - 1;
    const double share = part.curve.bytes(end) / rest.bytes(end);
    if (!(share <= kFewShare) || part.loss.bytes > 0 || part.Outlives()) return false;
    for (size_t moment = 0; moment < end; ++moment) {
      const double error = std::max(part.curve.ChangeError(moment, end),
                                    std::sqrt(part.curve.live[end].variance) / 2);
      if (std::abs(part.curve.bytes(moment) - share * rest.bytes(moment)) > 3 * error) return false;
    }
    return true;
  }

  Classification Classify(const SeriesIds& members, size_t level) const {
    if (!IsLarge(members)) return {.small = members};
    Classification classes;
    const bool is_root = level == 0;
    const std::map<uint64_t, SeriesIds> children = Partition(members, level);
    if (children.empty()) classes.small = members;
    std::vector<Classification> parts;
    double most_small = 0;
    double most_quiet = 0;
    for (const auto& [key, child] : children) {
      parts.push_back(Classify(child, level + 1));
      most_small = std::max(most_small, curves_.Bound(parts.back().small));
    }
    for (const Classification& part : parts) {
      const double quiet = curves_.Bound(part.quiet);
      most_quiet = std::max(most_quiet, quiet);
      Append(classes.suspect, part.suspect);
      Append(classes.small, part.small);
      // Paths of about one size stay together, on whichever side of large they fall.
      Append(quiet <= 2 * most_small ? classes.small : classes.quiet, part.quiet);
    }
    // The noise of the large ones would hide growth that is spread over the small ones.
    AssessPool(SeriesIds(classes.small), classes);
    SeriesIds rest = classes.small;
    Append(rest, classes.quiet);
    // If one part is nearly all of the sum, the others would only add their noise to its verdict.
    if (!classes.quiet.empty() && most_quiet < (1 - kFewShare) * curves_.Bound(rest))
      AssessPool(rest, classes);
    if (level > 0 && IsRelay(members, classes, children.size())) return {members};
    if (level > 0 && IsShareOfRest(members, classes.suspect)) return {.quiet = members};
    // The sign of a change plays no part here. If those that happened to fall were set aside, the
    // remainder would seem to rise.
    if (!is_root && curves_.Bound(classes.small) >= kSigmas * timeline_.smallest_leak &&
        classes.suspect.empty())
      Append(classes.quiet, std::exchange(classes.small, {}));
    return classes;
  }

  const AttributedProfile& attributed_;
  const Curves& curves_;
  const Timeline& timeline_;
  const Assessor& assess_;
};

}  // namespace

SiteSearchResult SearchSites(const AttributedProfile& attributed, const Curves& curves,
                             const Assessor& assess, const SeriesIds& members) {
  return SiteSearch(attributed, curves, assess).Run(members);
}

}  // namespace seep
