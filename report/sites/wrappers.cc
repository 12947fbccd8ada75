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
  explicit WrapperSearch(const Subject& subject) : subject_(subject) {}

  // Adds the wrappers from `depth` outwards. Returns the number of sites that the chosen then have,
  // or 0 if one of those is still shared with the others.
  size_t Run(const Members& chosen, const Members& others, size_t depth,
             std::set<uint32_t>& wrappers) const {
    std::map<uint32_t, std::pair<Members, Members>> by_function;
    std::set<const Frame*> lines;
    for (const uint32_t series : chosen) {
      const Frame* frame = FrameAt(series, depth);
      if (frame == nullptr) continue;
      by_function[frame->function_id].first.push_back(series);
      lines.insert(frame);
    }
    for (const uint32_t series : others) {
      if (const Frame* frame = FrameAt(series, depth); lines.contains(frame))
        by_function[frame->function_id].second.push_back(series);
    }
    size_t sites = 0;
    bool have_parted = true;
    for (const auto& [function, users] : by_function) {
      const auto& [own, sharing] = users;
      const bool is_shared = HaveAnotherFate(sharing, own);
      std::set<uint32_t> further{function};
      const size_t callers = depth < kDeepestWrapper &&
                                     StackTellsKind(subject_.attributions[own[0]]) &&
                                     (is_shared || SoundsLikeAllocator(*FrameAt(own[0], depth)))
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
  const Frame* FrameAt(uint32_t series, size_t depth) const {
    const Attribution& attribution = subject_.attributions[series];
    return depth < attribution.path.size() ? attribution.stack[attribution.path[depth]] : nullptr;
  }

  size_t CountCallers(const Members& members, size_t depth) const {
    std::set<uint32_t> callers;
    for (const uint32_t series : members) {
      if (const Frame* frame = FrameAt(series, depth)) callers.insert(frame->function_id);
    }
    return callers.size();
  }

  Series::Point Total(const Members& members) const {
    const Timeline& timeline = subject_.curves.timeline();
    Series::Point total;
    for (const uint32_t series : members) {
      const Series::Point point = subject_.series[series]->At(timeline.ticks[timeline.shutdown]);
      total.live += point.live;
      total.allocated += point.allocated;
    }
    return total;
  }

  // They hold a fair part as much, or they allocate a fair part as much and keep far less of it.
  bool HaveAnotherFate(const Members& others, const Members& chosen) const {
    const Series::Point theirs = Total(others);
    const Series::Point ours = Total(chosen);
    return subject_.curves.Bound(others) >
               std::max(ours.live.bytes / 20, subject_.curves.timeline().smallest_leak / 2) ||
           (theirs.allocated.bytes > ours.allocated.bytes / 4 &&
            10 * theirs.live.bytes * ours.allocated.bytes <
                theirs.allocated.bytes * ours.live.bytes);
  }

  const Subject& subject_;
};

}  // namespace

std::set<uint32_t> FindWrappers(const Subject& subject, const Members& chosen,
                                const Members& others) {
  std::set<uint32_t> wrappers;
  WrapperSearch(subject).Run(chosen, others, 0, wrappers);
  return wrappers;
}

}  // namespace seep
