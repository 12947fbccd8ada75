// Finds the groups of stacks that explain the growth.
//
// Stacks form a tree from the innermost frame that the user can act on, outwards. Where all the
// callers of a function leak, they are merged under it. Where some leak and others do not, it is
// only a wrapper, and the leaking callers are the sites.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "report/analyze/subject.h"

namespace seep {

struct Group {
  Members members;
  // The id of the function that names it, which is on the path of every member that holds
  // memory at the end. Unset if they share none.
  std::optional<uint32_t> function;
};

struct SiteSearchResult {
  std::vector<Group> leaks;
  // They grow, but only by what other stacks lose, as when a cache's entries are replaced.
  std::vector<Group> replacements;
  std::set<uint32_t> wrappers;  // function ids
};

SiteSearchResult SearchSites(const Subject& subject, const Curves& curves, const Members& members);

}  // namespace seep
