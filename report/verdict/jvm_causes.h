// The two reasons for which a healthy JVM's memory grows: garbage, and warming up.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"
#include "report/verdict/assessment.h"

namespace seep {

// The collections that a sizeable part of a site's growth has lived through.
Collections CollectionsSurvived(const Subject& subject, const Assessment& assessment);

// For a site that grows, of a kind that collections can free.
bool IsShownToBeGarbage(const Subject& subject, const Assessment& assessment,
                        const Finding& finding);

// What a JVM of this age takes for one purpose in the later half of the recording, at most.
double ExpectedWarmUp(const Subject& subject);

// For a site that grows, of memory that the JVM takes for itself.
Explanation ExplainAsWarmUp(const Subject& subject, const Ledger& ledger, const Growth& growth,
                            const Finding& finding);

}  // namespace seep
