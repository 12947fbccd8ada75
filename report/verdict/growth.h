// Estimates from a curve alone whether memory keeps growing, and by how much.
#pragma once

#include <cstddef>

#include "report/model/verdict.h"
#include "report/timeline/curve.h"

namespace seep {

struct Growth {
  Trend trend = Trend::kLevel;
  double resolution = 0;  // less growth than this would not have shown

  // The remaining fields are set only for a trend that grows.
  double bytes = 0;         // all that it has gained, without what it had to begin with
  double recent_bytes = 0;  // in the later half of the run
  double bytes_per_second = 0;
  size_t onset = 0;  // the moment at which the growth began
  bool is_late = false;
  bool in_steps = false;
  // What the whole run would have gained at the pace of its second half.
  double bytes_at_recent_pace = 0;
};

bool IsLongEnoughForVerdict(const Timeline& timeline);

// The trend is level if the timeline is too short for a verdict.
Growth EstimateGrowth(const Timeline& timeline, const Curve& curve);

}  // namespace seep
