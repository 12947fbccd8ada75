// Finds the groups of stacks that explain the growth.
//
// Stacks form a tree from the innermost frame that the user can act on, outwards. Each subtree that
// is large enough is assessed, and so is the sum of those that are not. The suspect stacks are then
// named by their innermost function that is no wrapper.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "report/sites/sites.h"
#include "report/verdict/assessment.h"

namespace seep {

struct SiteSearchResult {
  std::vector<Group> suspects;
  std::set<uint32_t> wrappers;  // function ids
};

using Assessor = std::function<Assessment(const SeriesIds&)>;

// `curves` must be those that `assess` uses.
SiteSearchResult SearchSites(const AttributedProfile& attributed, const Curves& curves,
                             const Assessor& assess, const SeriesIds& members);

}  // namespace seep
