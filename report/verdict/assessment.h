// What the timeline, the ages and the scan together show about a group of series.
#pragma once

#include <optional>

#include "report/timeline/attributed_profile.h"
#include "report/verdict/growth.h"
#include "report/verdict/survival.h"

namespace seep {

struct Loss {
  double bytes = 0;           // at the last scan; 0 unless that is evidence
  double doubtful_bytes = 0;  // in too few blocks to be sure
};

struct Assessment {
  Curve curve;
  // By the ages if they show steady survivors, which no rise or fall of the load disturbs, and
  // otherwise by the floor.
  Growth growth;
  std::optional<Survival> survival;
  Loss loss;

  bool Outlives() const {
    return survival && survival->survivors && survival->survivors->outlive_their_kind;
  }
  // The curve rises, but only with blocks that are freed in their usual time.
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
