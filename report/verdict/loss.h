// What the last scan for references shows about a group of series.
#pragma once

#include "report/timeline/attributed_profile.h"
#include "report/verdict/assessment.h"

namespace seep {

// For an assessment that has all but its loss.
Loss EstimateLoss(const AttributedProfile& attributed, const SeriesIds& members,
                  const Assessment& assessment);

// What nothing pointed to at the last scan, or only lost blocks did.
double LostBytes(const AttributedProfile& attributed, uint32_t series);
double LostBytes(const AttributedProfile& attributed, const SeriesIds& members);

// Whether every block was recorded and scanned for at the exit, so that one lost block is a leak.
bool CountsEveryLostBlock(const Profile& profile);

}  // namespace seep
