// What the timeline, the ages and the scan together show about a group of series.
#pragma once

#include <optional>

#include "report/analyze/subject.h"
#include "report/verdict/growth.h"
#include "report/verdict/survival.h"

namespace seep {

struct Assessment {
  Curve curve;
  // By the ages if they show steady survivors, which no rise or fall of the load disturbs, and
  // otherwise by the floor.
  Growth growth;
  std::optional<Survival> survival;
  double lost_bytes = 0;  // at the last scan; 0 unless that is evidence

  bool Outlives() const {
    return survival && survival->survivors && survival->survivors->outlive_their_kind;
  }
  // The curve rises, but only with blocks that are freed in their usual time.
  bool IsTurnover() const {
    return Grows(growth.form) && survival &&
           (growth.form == Form::kUneven ? survival->stays_young : survival->follows_load);
  }
  bool IsSuspect() const {
    return (growth.form == Form::kRising && !IsTurnover()) || lost_bytes > 0;
  }
};

Assessment Assess(const Subject& subject, const Members& members);

// What nothing pointed to at the last scan, or only lost blocks did.
double LostBytes(const Subject& subject, uint32_t series);

// Whether every block was recorded and scanned for at the exit, so that one lost block is a leak.
bool CountsEveryLostBlock(const Profile& profile);

}  // namespace seep
