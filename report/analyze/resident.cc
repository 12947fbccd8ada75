#include "report/analyze/resident.h"

#include <algorithm>
#include <array>

#include "report/analyze/trend.h"

namespace seep {
namespace {

constexpr double kNotableBytes = 8 << 20;
constexpr double kNotableShare = 0.05;

// A block that was never touched is not resident, so the heap's part is capped by what is.
std::array<int64_t, 4> Split(const Tick& tick, double heap_bytes) {
  auto left = static_cast<int64_t>(tick.resident_bytes);
  const auto take = [&left](auto wanted) {
    const int64_t taken =
        std::clamp<int64_t>(static_cast<int64_t>(wanted), 0, std::max<int64_t>(left, 0));
    left -= taken;
    return taken;
  };
  const int64_t files = take(tick.resident_file_bytes);
  const int64_t own = take(tick.own_bytes);
  const int64_t heap = take(heap_bytes);
  return {heap, files, own, left};
}

}  // namespace

ResidentMemory SplitResidentMemory(const Subject& subject) {
  ResidentMemory memory;
  memory.parts = {{"malloc_live", "malloc, in use"},
                  {"mapped_files", "mapped files and code"},
                  {"seep", "seep's tables"},
                  {"unexplained", "all else"}};
  const Curve heap = subject.curves.Sum(subject.active);
  if (heap.size() == 0) return memory;
  const Tick& first = subject.profile.ticks[subject.curves.timeline().ticks[0]];
  const Tick& last = subject.profile.ticks[subject.curves.timeline().ticks[heap.size() - 1]];
  memory.first = static_cast<int64_t>(first.resident_bytes);
  memory.last = static_cast<int64_t>(last.resident_bytes);
  const auto first_parts = Split(first, heap.bytes(0));
  const auto last_parts = Split(last, heap.live.back().bytes);
  if (last_parts.back() == 0) memory.heap_in_use = static_cast<int64_t>(heap.live.back().bytes);
  for (size_t part = 0; part < memory.parts.size(); ++part) {
    memory.parts[part].first = first_parts[part];
    memory.parts[part].last = last_parts[part];
  }
  return memory;
}

double GrowthOutsideHeap(const Subject& subject) {
  const Timeline& timeline = subject.curves.timeline();
  Curve outside = subject.curves.Sum(subject.active);
  // The allocator keeps much of what is freed, and that is no news.
  double most_heap = 0;
  for (size_t moment = 0; moment < outside.size(); ++moment) {
    most_heap = std::max(most_heap, outside.bytes(moment));
    const auto own = static_cast<double>(subject.profile.ticks[timeline.ticks[moment]].own_bytes);
    outside.live[moment].bytes = std::max(0.0, timeline.resident_bytes[moment] - own - most_heap);
  }
  const Trend trend = Classify(timeline, outside);
  const double notable =
      std::max(kNotableBytes, kNotableShare * timeline.resident_bytes[outside.size() - 1]);
  return trend.grows() && trend.growth >= notable ? trend.growth : 0;
}

}  // namespace seep
