// Says what holds the blocks of each finding, from where an inspection found its samples.
#pragma once

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

// Returns whether most samples of the series were owned by objects that no collection would free.
bool IsHeldByJava(const std::optional<Inspection>& inspection, const AttributedProfile& attributed,
                  const SeriesIds& members);

// A finding gets the holder that most of its memory has, if there is one.
void FindHolders(const AttributedProfile& attributed, Verdict& verdict);

}  // namespace seep
