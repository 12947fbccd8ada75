// Puts a name and a heaviest stack to a group of series.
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
  // The id of the function that names it. Unset if they share none.
  std::optional<uint32_t> function;
};

using AmountOf = std::function<Amount(uint32_t series)>;

// A group without a function is named by its purpose in the JVM, or else by a common caller.
Site DescribeSite(const AttributedProfile& attributed, const Group& group,
                  const AmountOf& amount_of);

// One group for each innermost function that is not a wrapper, and one for each purpose of the JVM.
std::vector<Group> GroupByFunction(const AttributedProfile& attributed, const SeriesIds& members,
                                   const std::set<uint32_t>& wrappers);

}  // namespace seep
