// An assessment is what the curve, the ages and the scan together show about a group of series.
#pragma once

#include <optional>

#include "report/timeline/attributed_profile.h"
#include "report/verdict/growth.h"
#include "report/verdict/survival.h"

namespace seep {

// The bytes that nothing pointed to at the last scan.
struct Loss {
  double bytes = 0;           // 0 unless they are evidence of a leak
  double doubtful_bytes = 0;  // in too few blocks to be sure
};

struct Assessment {
  Curve curve;
  // The growth comes from the ages if they show steady survivors, since no rise or fall of the load
  // disturbs those. Otherwise it comes from the floor.
  Growth growth;
  std::optional<Survival> survival;
  Loss loss;

  bool Outlives() const {
    return survival && survival->survivors && survival->survivors->outlive_their_kind;
  }
  // Returns whether the curve rises only with blocks that are freed in their usual time.
  bool IsTurnover() const {
    return Grows(growth.trend) && survival &&
           (growth.trend == Trend::kUneven ? survival->stays_young : survival->follows_load);
  }
  bool IsSuspect() const {
    return (growth.trend == Trend::kRising && !IsTurnover()) || loss.bytes > 0;
  }
};

Assessment Assess(const AttributedProfile& attributed, const SeriesIds& members);

}  // namespace seep
