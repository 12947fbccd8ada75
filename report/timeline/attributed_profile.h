// A profile with all that the analysis derives from it once.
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

// Verdicts and views point into it.
class AttributedProfile {
 public:
  AttributedProfile(const Profile& source, const std::vector<std::string>& own_prefixes);

  // The series of these kinds that ever held anything.
  SeriesIds Of(std::span<const Kind> kinds) const;
  SeriesIds Of(std::initializer_list<Kind> kinds) const { return Of(std::span(kinds)); }

  // The same, without those that the user has filtered out.
  SeriesIds Shown(std::span<const Kind> kinds) const;

  // Returns the frame at that depth of the series' path, or null beyond its end.
  const Frame* FrameAt(uint32_t index, size_t depth) const {
    return attributions[index].PathFrame(depth);
  }

  // One for each census.
  std::vector<Usage> SumUsage(const SeriesIds& members) const;

  // Whether it is a mapping that fills up with no further call.
  bool IsMeasuredByPages(uint32_t index) const { return series[index] != &profile.series[index]; }

  // The last census that describes this tick. Empty if there is none.
  std::optional<size_t> CensusAt(size_t tick) const;

  const Profile& profile;
  Frames frames;
  std::vector<std::string> unmatched_prefixes;
  std::vector<Attribution> attributions;  // one for each series, as is the next
  std::vector<bool> is_filtered_out;

 private:
  std::vector<Attribution> Attribute(const std::vector<std::string>& own_prefixes);
  std::vector<const Series*> MeasureSeries();

  std::deque<Series> remeasured_;

 public:
  // The profile's series, but a mapping that fills up with no further call holds what is resident,
  // and a series of time holds all that it has spent.
  std::vector<const Series*> series;
  Curves curves;
};

}  // namespace seep
