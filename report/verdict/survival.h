// Estimates from the recorded ages how long a site's blocks live, and which of them never die.
#pragma once

#include <optional>
#include <vector>

#include "report/timeline/attributed_profile.h"

namespace seep {

// Blocks beyond the horizon that were allocated at a steady share or rate, up to the end.
struct Survivors {
  double bytes = 0;  // with those that are too young to tell, at the same share
  double bytes_per_second = 0;
  size_t onset = 0;  // a moment
  bool is_late = false;
  bool outlive_their_kind = false;  // they are few beside the blocks like them that were freed
  double freed_share = 0;           // of those blocks and these
};

struct Survival {
  double horizon = 0;    // in seconds. Next to no block that reaches this age is ever freed.
  double old_bytes = 0;  // beyond it, and allocated after start-up
  std::vector<double> old_by_member;
  std::optional<Survivors> survivors;
  // Next to nothing from the later half of the run has grown old.
  bool stays_young = false;
  // It stays young, and holds no more than its recent allocations and its usual lifetime explain.
  bool follows_load = false;
};

// What the members held on average in blocks that have been freed, without the shortest-lived.
double MeanWorkingBytes(const AttributedProfile& attributed, const SeriesIds& members);

// Empty if the recording has no ages, or if blocks are still freed at a large share of its length.
// `curve` is the sum of the members.
std::optional<Survival> EstimateSurvival(const AttributedProfile& attributed,
                                         const SeriesIds& members, const Curve& curve);

}  // namespace seep
