#include "report/ledger/pool_sizes.h"

#include <algorithm>

namespace seep {

std::vector<PoolSizes> MeasurePool(const AttributedProfile& attributed, const Pool& pool) {
  const SeriesIds from_malloc = attributed.OfPool(pool, {Kind::kMalloc});
  const Curve blocks = attributed.curves.SumToEnd(attributed.OfPool(pool, {Kind::kPool}));
  const Curve heap = attributed.curves.SumToEnd(from_malloc);
  const std::vector<Usage> large = attributed.SumUsage(from_malloc);
  const std::vector<Usage> mapped = attributed.SumUsage(attributed.OfPool(pool, {Kind::kMapping}));
  std::vector<PoolSizes> sizes;
  for (size_t at = 0; at < large.size(); ++at) {
    const size_t moment =
        attributed.curves.timeline().MomentAt(attributed.profile.censuses[at].seconds);
    // Small chunks share their pages, and are taken to be resident.
    const double small = std::max(0.0, heap.bytes(moment) - large[at].accessible);
    sizes.push_back({blocks.bytes(moment), large[at].accessible + small, large[at].resident + small,
                     mapped[at].resident});
  }
  return sizes;
}

}  // namespace seep
