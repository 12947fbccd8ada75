// Estimates from the last scan for references how much of a group of series is lost.
#pragma once

#include "report/timeline/attributed_profile.h"
#include "report/verdict/assessment.h"

namespace seep {

// The assessment must be complete but for its loss.
Loss EstimateLoss(const AttributedProfile& attributed, const SeriesIds& members,
                  const Assessment& assessment);

// Returns the bytes that nothing pointed to at the last scan, or that only lost blocks did.
double LostBytes(const AttributedProfile& attributed, uint32_t series);
double LostBytes(const AttributedProfile& attributed, const SeriesIds& members);

// Returns whether every block was recorded and scanned for at the exit, so that one lost block is a
// leak.
bool CountsEveryLostBlock(const Profile& profile);

}  // namespace seep
