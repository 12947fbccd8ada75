// Estimates from the recorded ages how long a site's blocks live, and which of them never die.
#pragma once

#include <optional>
#include <vector>

#include "report/timeline/attributed_profile.h"

namespace seep {

// The survivors are the blocks beyond the horizon, if they were allocated at a steady share or rate
// up to the end.
struct Survivors {
  double bytes = 0;  // with those that are too young to tell, at the same share
  double bytes_per_second = 0;
  size_t onset = 0;  // the moment from which they survive
  bool is_late = false;
  // Whether they are few beside the blocks like them that were freed.
  bool outlive_their_kind = false;
  double freed_share = 0;  // the share that was freed of the survivors and the blocks like them
};

struct Survival {
  // The horizon is an age in seconds. Next to no block that reaches it is ever freed.
  double horizon = 0;
  double old_bytes = 0;  // beyond the horizon, and allocated after start-up
  std::vector<double> old_by_member;
  std::optional<Survivors> survivors;
  // Whether next to nothing from the later half of the run has grown old.
  bool stays_young = false;
  // Whether it stays young, and holds no more than its recent allocations and its usual lifetime
  // explain.
  bool follows_load = false;
};

// Returns what the members held on average in blocks that have been freed, without the
// shortest-lived.
double MeanWorkingBytes(const AttributedProfile& attributed, const SeriesIds& members);

// Returns nothing if the recording has no ages, or if blocks are still freed at ages that are a
// large share of its length. `curve` is the sum of the members.
std::optional<Survival> EstimateSurvival(const AttributedProfile& attributed,
                                         const SeriesIds& members, const Curve& curve);

}  // namespace seep
