// A profile with all that the analysis derives from it once.
#pragma once

#include <string>
#include <vector>

#include "report/analyze/curve.h"
#include "report/analyze/roles.h"
#include "report/model/frames.h"
#include "report/model/profile.h"

namespace seep {

using Members = std::vector<uint32_t>;  // indices of series

// Verdicts and views point into it.
struct Subject {
  Subject(const Profile& source, const std::vector<std::string>& own_prefixes)
      : profile(source), frames(source), curves(source) {
    const Roles roles(frames, own_prefixes);
    unmatched_prefixes = roles.unmatched();
    for (uint32_t index = 0; const Series& series : profile.series) {
      attributions.push_back(roles.Attribute(series));
      if (!series.points.empty()) active.push_back(index);
      ++index;
    }
  }

  const Profile& profile;
  Frames frames;
  Curves curves;
  std::vector<std::string> unmatched_prefixes;
  std::vector<Attribution> attributions;  // one for each series
  Members active;                         // the series that ever held anything
};

}  // namespace seep
