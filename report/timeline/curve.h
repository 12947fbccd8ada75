// Curves, which are the memory of any group of series over time, and the timeline that they share.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "report/model/profile.h"

namespace seep {

using SeriesIds = std::vector<uint32_t>;  // indices into a profile's series

inline void Append(SeriesIds& to, const SeriesIds& from) {
  to.insert(to.end(), from.begin(), from.end());
}

// Returns the members that are not among the removed.
SeriesIds Without(SeriesIds members, SeriesIds removed);

// The regular ticks of a profile, on which the verdict is made. A "moment" is an index into these
// vectors, and a "tick" an index into the profile's ticks, which also has the peaks.
struct Timeline {
  std::vector<uint32_t> ticks;
  std::vector<double> seconds;
  std::vector<double> resident_bytes;
  // From this moment on the process was shutting down, so what it frees says nothing about the run.
  size_t shutdown = 0;
  // From this moment on the process did next to nothing, so staying level says nothing either.
  size_t idle = 0;

  // Returns whether the process was idle for longer than the tail of a load test.
  bool HasLongBeenIdle() const {
    return idle < shutdown && seconds[idle] < 0.7 * seconds[shutdown];
  }

  // Whether the moments are heap dumps, of which there may be only a few.
  bool may_be_sparse = false;
  bool began_late = false;   // what was there before is unseen
  bool omits_start = false;  // what was there before is in the first moment
  // Growth of fewer bytes than this does not matter, however sure it is.
  double smallest_leak = 0;

  // Returns the last moment at or before that time, or else the first.
  size_t MomentAt(double time) const;
};

// Returns the moment halfway in time between two others.
size_t Midway(std::span<const double> seconds, size_t from, size_t to);

// A curve has one value for each moment, up to where its group of series began to be torn down.
struct Curve {
  std::vector<Amount> live;
  std::vector<Amount> allocated;

  size_t size() const { return live.size(); }
  double bytes(size_t moment) const { return live[moment].value; }

  // Returns the standard deviation that sampling gives to bytes(to) - bytes(from). Samples that are
  // live at both moments cancel, so a large steady heap does not hide a small leak beside it.
  double ChangeError(size_t from, size_t to) const;
};

// Returns points at the ticks, given one number of bytes for each of the first censuses. The points
// have no blocks.
std::vector<Series::Point> PointsFromCensuses(const Profile& profile,
                                              std::span<const double> values);

// Adds up series into curves.
class Curves {
 public:
  // `totals` are the groups of series whose fall shows that the process is shutting down. The first
  // is the heap.
  Curves(const Profile& profile, std::span<const Series* const> series,
         const std::vector<SeriesIds>& totals);

  // Returns curves on the same timeline, with another measure of each series.
  Curves Over(std::span<const Series* const> series) const;

  const Timeline& timeline() const { return timeline_; }
  // Returns the sum of the series, up to where they began to be torn down.
  Curve Sum(std::span<const uint32_t> series) const;
  // Returns the sum up to the very last moment.
  Curve SumToEnd(std::span<const uint32_t> series) const;

  // Returns a curve, given one value for each of the first censuses.
  Curve FromCensuses(std::span<const double> values) const;

  // Returns one value of SumToEnd(), except that a buffer that is being copied counts twice.
  double BytesAt(const SeriesIds& series, size_t moment) const;

  // Returns an upper bound on what the group ever held. It is much cheaper than Sum().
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
