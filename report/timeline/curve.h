// Memory over time, for any group of series.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "report/model/profile.h"

namespace seep {

using SeriesIds = std::vector<uint32_t>;  // indices of series

inline void Append(SeriesIds& to, const SeriesIds& from) {
  to.insert(to.end(), from.begin(), from.end());
}

SeriesIds Without(SeriesIds members, SeriesIds removed);

// The moments at which the run is judged: its regular ticks.
struct Timeline {
  std::vector<uint32_t> ticks;
  std::vector<double> seconds;
  std::vector<double> resident_bytes;
  // From here on the process was shutting down, so what it frees says nothing about the run.
  size_t shutdown = 0;
  // From here on the process did next to nothing, so staying level says nothing either.
  size_t idle = 0;

  // For more than the tail of a load test.
  bool HasLongBeenIdle() const {
    return idle < shutdown && seconds[idle] < 0.7 * seconds[shutdown];
  }

  // Its moments are dumps, of which there may be only a few.
  bool may_be_sparse = false;
  bool began_late = false;   // what was there before is unseen
  bool omits_start = false;  // what was there before is in the first moment
  // Less than this does not matter, however surely it grows.
  double smallest_leak = 0;

  size_t MomentAt(double time) const;  // the last by then, or else the first
};

// The moment halfway in time between two others.
size_t Midway(std::span<const double> seconds, size_t from, size_t to);

// One value for each moment of the timeline, up to where this group began to be torn down.
struct Curve {
  std::vector<Amount> live;
  std::vector<Amount> allocated;

  size_t size() const { return live.size(); }
  double bytes(size_t moment) const { return live[moment].value; }

  // The standard deviation that sampling gives to bytes(to) - bytes(from). Samples that are live at
  // both moments cancel, so a large steady heap does not hide a small leak beside it.
  double ChangeError(size_t from, size_t to) const;
};

// From one number of bytes for each of the first censuses. The points have no blocks.
std::vector<Series::Point> PointsFromCensuses(const Profile& profile,
                                              std::span<const double> values);

class Curves {
 public:
  // `totals` are the groups by which it tells that the process shuts down; the first is the heap.
  Curves(const Profile& profile, std::span<const Series* const> series,
         const std::vector<SeriesIds>& totals);

  // On the same timeline, with another measure of each series.
  Curves Over(std::span<const Series* const> series) const;

  const Timeline& timeline() const { return timeline_; }
  Curve Sum(std::span<const uint32_t> series) const;
  Curve SumToEnd(std::span<const uint32_t> series) const;  // with the shutting down

  // From one value for each of the first censuses.
  Curve FromCensuses(std::span<const double> values) const;

  // One value of SumToEnd(), but with a copy that is under way.
  double BytesAt(const SeriesIds& series, size_t moment) const;

  // At least the most that the group ever held; much cheaper than Sum().
  double Bound(std::span<const uint32_t> series) const;

 private:
  Curve WithoutShutdown(Curve curve) const;

  const Profile& profile_;
  std::span<const Series* const> series_;
  Timeline timeline_;
  std::vector<uint32_t> moment_of_tick_;
  std::vector<double> peaks_;
};

}  // namespace seep
