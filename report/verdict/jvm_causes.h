// The two reasons for which a healthy JVM's memory grows: garbage, and warming up.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"
#include "report/verdict/assessment.h"

namespace seep {

// The collections that a sizeable part of a site's growth has lived through.
Collections CollectionsSurvived(const AttributedProfile& attributed, const Assessment& assessment);

// For a site that grows, of a kind that collections can free.
bool IsShownToBeGarbage(const AttributedProfile& attributed, const Assessment& assessment,
                        const Finding& finding);

// What a JVM of this age takes for one purpose in the later half of the recording, at most.
double ExpectedWarmUp(const AttributedProfile& attributed);

// For a site that grows, of memory that the JVM takes for itself.
Explanation ExplainAsWarmUp(const AttributedProfile& attributed, const Ledger& ledger,
                            const Growth& growth, const Finding& finding);

}  // namespace seep
