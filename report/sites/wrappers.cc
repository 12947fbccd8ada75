#include "report/sites/wrappers.h"

#include <algorithm>
#include <map>

namespace seep {
namespace {

// Callers that part further out than this are a poor name for the leak.
constexpr size_t kDeepestWrapper = 5;
constexpr size_t kManyCallers = 4;

class WrapperSearch {
 public:
  explicit WrapperSearch(const AttributedProfile& attributed) : attributed_(attributed) {}

  // Adds the wrappers from `depth` outwards. Returns the number of sites that the chosen then have,
  // or 0 if one of those is still shared with the others.
  size_t Run(const SeriesIds& chosen, const SeriesIds& others, size_t depth,
             std::set<uint32_t>& wrappers) const {
    std::map<uint32_t, std::pair<SeriesIds, SeriesIds>> by_function;
    std::set<const Frame*> lines;
    for (const uint32_t series : chosen) {
      const Frame* frame = attributed_.FrameAt(series, depth);
      if (frame == nullptr) continue;
      by_function[frame->function_id].first.push_back(series);
      lines.insert(frame);
    }
    for (const uint32_t series : others) {
      if (const Frame* frame = attributed_.FrameAt(series, depth); lines.contains(frame))
        by_function[frame->function_id].second.push_back(series);
    }
    size_t sites = 0;
    bool have_parted = true;
    for (const auto& [function, users] : by_function) {
      const auto& [own, sharing] = users;
      const bool is_shared = HaveAnotherFate(sharing, own);
      std::set<uint32_t> further{function};
      const size_t callers =
          depth < kDeepestWrapper && StackTellsKind(attributed_.attributions[own[0]]) &&
                  (is_shared || SoundsLikeAllocator(*attributed_.FrameAt(own[0], depth)))
              ? Run(own, sharing, depth + 1, further)
              : 0;
      const bool is_wrapper =
          callers > 0 && (callers < kManyCallers || callers < CountCallers(sharing, depth + 1));
      if (is_wrapper) wrappers.merge(further);
      sites += is_wrapper ? callers : 1;
      have_parted &= is_wrapper || !is_shared;
    }
    return have_parted ? sites : 0;
  }

 private:
  size_t CountCallers(const SeriesIds& members, size_t depth) const {
    std::set<uint32_t> callers;
    for (const uint32_t series : members) {
      if (const Frame* frame = attributed_.FrameAt(series, depth))
        callers.insert(frame->function_id);
    }
    return callers.size();
  }

  Series::Point Total(const SeriesIds& members) const {
    const Timeline& timeline = attributed_.curves.timeline();
    Series::Point total;
    for (const uint32_t series : members) {
      const Series::Point point = attributed_.series[series]->At(timeline.ticks[timeline.shutdown]);
      total.live += point.live;
      total.allocated += point.allocated;
    }
    return total;
  }

  // Returns whether the others' memory behaves differently from that of the chosen. They either
  // hold a fair part as much, or allocate a fair part as much and keep far less of it.
  bool HaveAnotherFate(const SeriesIds& others, const SeriesIds& chosen) const {
    const Series::Point theirs = Total(others);
    const Series::Point ours = Total(chosen);
    return attributed_.curves.Bound(others) >
               std::max(ours.live.value / 20, attributed_.curves.timeline().smallest_leak / 2) ||
           (theirs.allocated.value > ours.allocated.value / 4 &&
            10 * theirs.live.value * ours.allocated.value <
                theirs.allocated.value * ours.live.value);
  }

  const AttributedProfile& attributed_;
};

}  // namespace

std::set<uint32_t> FindWrappers(const AttributedProfile& attributed, const SeriesIds& chosen,
                                const SeriesIds& others) {
  std::set<uint32_t> wrappers;
  WrapperSearch(attributed).Run(chosen, others, 0, wrappers);
  return wrappers;
}

}  // namespace seep
