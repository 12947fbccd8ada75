// Memory over time, for any group of series.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "report/model/profile.h"

namespace seep {

// The moments at which the run is judged: its regular ticks.
struct Timeline {
  std::vector<uint32_t> ticks;
  std::vector<double> seconds;
  std::vector<double> resident_bytes;
  // From here on the process was shutting down, so what it frees says nothing about the run.
  size_t shutdown = 0;
  // From here on the process did next to nothing, so staying level says nothing either.
  size_t idle = 0;
  // Less than this does not matter, however surely it grows.
  double smallest_leak = 0;
};

// One value for each moment of the timeline, up to where this group began to be torn down.
struct Curve {
  std::vector<Amount> live;
  std::vector<Amount> allocated;

  size_t size() const { return live.size(); }
  double bytes(size_t moment) const { return live[moment].bytes; }

  // The standard deviation that sampling gives to bytes(to) - bytes(from). Samples that are live at
  // both moments cancel, so a large steady heap does not hide a small leak beside it.
  double ChangeError(size_t from, size_t to) const;
};

class Curves {
 public:
  explicit Curves(const Profile& profile);

  const Timeline& timeline() const { return timeline_; }
  Curve Sum(std::span<const uint32_t> series) const;

  // At least the most that the group ever held; much cheaper than Sum().
  double Bound(std::span<const uint32_t> series) const;

 private:
  Curve SumToEnd(std::span<const uint32_t> series) const;

  const Profile& profile_;
  Timeline timeline_;
  std::vector<uint32_t> moment_of_tick_;
  std::vector<double> peaks_;
};

}  // namespace seep
