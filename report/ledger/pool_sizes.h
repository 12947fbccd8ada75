// What the chunks of a pool hold at each census.
#pragma once

#include <vector>

#include "report/timeline/attributed_profile.h"

namespace seep {

struct PoolSizes {
  double blocks = 0;
  double heap_chunks = 0;
  // These two count only what is resident.
  double in_heap = 0;
  double in_mappings = 0;
};

std::vector<PoolSizes> MeasurePool(const AttributedProfile& attributed, const Pool& pool);

}  // namespace seep
