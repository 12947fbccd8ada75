#include "report/analyze/shared_buffers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "report/analyze/trend.h"

namespace seep {
namespace {

// The standard libraries grow a buffer by half, or double it.
constexpr double kLeastGrowth = 1.4;
constexpr double kMostGrowth = 2.1;
constexpr uint32_t kTicksToCopy = 4;
constexpr size_t kFewestCopies = 3;

// One block that a series held alone.
struct Copy {
  uint32_t series = 0;
  uint32_t allocated_at = 0;
  double bytes = 0;
};

class Copies {
 public:
  Copies(const Subject& subject, const Members& members) {
    for (const uint32_t index : members) {
      Add(index, *subject.series[index], subject.curves.timeline().smallest_leak / 4);
    }
    std::ranges::stable_sort(all_, std::greater(), &Copy::bytes);
  }

  // Largest first.
  const std::vector<Copy>& all() const { return all_; }

  // The smaller block that was freed as this one came.
  std::optional<Copy> Before(const Copy& copy) const {
    const auto last = by_end_.upper_bound(copy.allocated_at + kTicksToCopy);
    for (auto ended = by_end_.lower_bound(copy.allocated_at); ended != last; ++ended) {
      const Copy& old = ended->second;
      const double growth = copy.bytes / old.bytes;
      if (old.allocated_at < copy.allocated_at && growth >= kLeastGrowth && growth <= kMostGrowth)
        return old;
    }
    return std::nullopt;
  }

 private:
  void Add(uint32_t index, const Series& series, double smallest) {
    std::optional<Copy> held;
    Series::Point previous;
    for (const Series::Point& point : series.points) {
      const bool has_allocated = point.allocated.bytes > previous.allocated.bytes;
      const double blocks = std::round(point.live.blocks);
      if (held && (has_allocated || blocks == 0)) {
        by_end_.emplace(point.tick, *held);
        held.reset();
      }
      // Its own earlier copy may still be there.
      const double bytes = point.live.bytes - (blocks == 2 ? previous.live.bytes : 0);
      if (has_allocated && (blocks == 1 || blocks == 2) && bytes >= smallest) {
        held = all_.emplace_back(Copy{index, point.tick, bytes});
      }
      previous = point;
    }
  }

  std::vector<Copy> all_;
  std::multimap<uint32_t, Copy> by_end_;
};

}  // namespace

std::vector<Group> FindSharedBuffers(const Subject& subject, const Members& members) {
  const Timeline& timeline = subject.curves.timeline();
  const Copies copies(subject, members);
  std::vector<Group> groups;
  std::set<uint32_t> tried;
  for (const Copy& last : copies.all()) {
    if (tried.contains(last.series)) continue;
    std::set<uint32_t> holders;
    size_t count = 0;
    for (std::optional copy = last; copy && !tried.contains(copy->series);
         copy = copies.Before(*copy), ++count) {
      holders.insert(copy->series);
    }
    tried.insert(last.series);
    if (count < kFewestCopies || holders.size() < 2) continue;
    Members chain(holders.begin(), holders.end());
    if (!Classify(timeline, subject.curves.Sum(chain)).grows()) continue;
    tried.merge(holders);
    const Attribution& attribution = subject.attributions[last.series];
    groups.push_back({std::move(chain), attribution.stack[attribution.path[0]]->function_id});
  }
  return groups;
}

}  // namespace seep
