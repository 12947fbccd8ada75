// Tells the stacks that only gain what others lose, as when a cache's entries are replaced, from
// those that leak.
#pragma once

#include <span>
#include <vector>

#include "report/analyze/curve.h"

namespace seep {

// The indices, ascending, of the groups in `growing` that together grow by just what `others`, or
// some of them, steadily lose.
std::vector<size_t> FindReplacements(const Curves& curves, std::span<const Members> growing,
                                     std::span<const Members> others);

}  // namespace seep
