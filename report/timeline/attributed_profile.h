// A profile with what every stage of the analysis derives from it: the frames, who is responsible
// for each series, and the curves.
#pragma once

#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "report/attribute/roles.h"
#include "report/model/frames.h"
#include "report/model/profile.h"
#include "report/timeline/curve.h"

namespace seep {

// Verdicts and views point into this object, and it points into the profile.
class AttributedProfile {
 public:
  AttributedProfile(const Profile& source, const std::vector<std::string>& own_prefixes);

  // Returns the series of these kinds that ever held anything.
  SeriesIds Of(std::span<const Kind> kinds) const;
  SeriesIds Of(std::initializer_list<Kind> kinds) const { return Of(std::span(kinds)); }

  // Returns the same, without those that the user has filtered out. Beside the blocks of pools,
  // their chunks are left out too, so that no byte counts twice.
  SeriesIds Shown(std::span<const Kind> kinds) const;

  // Returns a pool's blocks for Kind::kPool, and its chunks for the other kinds.
  SeriesIds OfPool(const Pool& pool, std::initializer_list<Kind> kinds) const;

  // Returns the frame at that depth of the series' path, or null beyond its end.
  const Frame* FrameAt(uint32_t index, size_t depth) const {
    return attributions[index].PathFrame(depth);
  }

  // Returns the members' total usage at each census.
  std::vector<Usage> SumUsage(const SeriesIds& members) const;

  // Returns whether the series is a mapping that fills up with no further call, and so is measured
  // by its resident pages.
  bool IsMeasuredByPages(uint32_t index) const { return series[index] != &profile.series[index]; }

  // Returns the last census that describes this tick, if there is one.
  std::optional<size_t> CensusAt(size_t tick) const;

  const Profile& profile;
  Frames frames;
  Pools pools;
  std::vector<std::string> unmatched_prefixes;
  // These two have one element for each series.
  std::vector<Attribution> attributions;
  std::vector<bool> is_filtered_out;

 private:
  std::vector<Attribution> Attribute(const std::vector<std::string>& own_prefixes);
  std::vector<const Series*> MeasureSeries();

  std::deque<Series> remeasured_;

 public:
  // The profile's series, as the analysis measures them. A mapping that fills up with no further
  // call has its resident pages as its live amount, and an event that does not stay live has its
  // running total.
  std::vector<const Series*> series;
  Curves curves;
  // Where the inspection found the samples, if there is no scan. A process that may not read its
  // own memory, such as one that has changed its user, has none.
  std::optional<Scan> inspected;
};

}  // namespace seep
