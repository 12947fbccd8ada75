// Groups series into sites, and describes a site by its name, its heaviest stack and its shares.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "report/model/verdict.h"
#include "report/timeline/attributed_profile.h"

namespace seep {

struct Group {
  SeriesIds members;
  // The id of the function that names the group. It is unset if the members share none.
  std::optional<uint32_t> function;
};

using AmountOf = std::function<Amount(uint32_t series)>;

// Describes the group as a site. A group without a function is named by its purpose in the JVM, or
// else by a common caller.
Site DescribeSite(const AttributedProfile& attributed, const Group& group,
                  const AmountOf& amount_of);

// Returns one group for each innermost function that is not a wrapper, and one for each purpose of
// the JVM.
std::vector<Group> GroupByFunction(const AttributedProfile& attributed, const SeriesIds& members,
                                   const std::set<uint32_t>& wrappers);

}  // namespace seep
