// Tests for the two reasons for which a healthy JVM's memory grows, which are garbage and warming
// up.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"
#include "report/verdict/assessment.h"

namespace seep {

// Returns the collections that a sizeable part of a site's growth has lived through.
Collections CollectionsSurvived(const AttributedProfile& attributed, const Assessment& assessment);

// Returns whether a collection has freed nearly all of a growing site, which must be of a kind that
// collections can free.
bool IsShownToBeGarbage(const AttributedProfile& attributed, const Assessment& assessment,
                        const Finding& finding);

// Returns the most that a JVM of this age takes for one purpose in the later half of the recording.
double ExpectedWarmUp(const AttributedProfile& attributed);

// Explains the growth of memory that the JVM takes for itself, if it is no more than warming up.
Explanation ExplainAsWarmUp(const AttributedProfile& attributed, const Ledger& ledger,
                            const Growth& growth, const Finding& finding);

}  // namespace seep
