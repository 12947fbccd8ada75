// Makes room among the live samples without bias. The caller holds the tables' lock.
#pragma once

#include <algorithm>

#include "interpose/collect/age_table.h"
#include "interpose/collect/live_blocks.h"
#include "interpose/collect/sampler.h"
#include "interpose/collect/series_totals.h"
#include "interpose/format/environment.h"

namespace seep {

// Leaves about half of them at most. A sample survives with just the chance that makes it one of a
// coarser interval, by which it is weighed from then on.
inline void Thin(LiveBlocks& blocks, SeriesTotals& totals, AgeTable& ages, Sampler& random) {
  const auto interval = static_cast<uint32_t>(
      std::min<uint64_t>(2 * totals.live_bytes() / (blocks.size() + 1) + 1, format::kMaxInterval));
  blocks.Filter([&](Block& block) {
    if (block.interval >= interval) return true;
    const Weight before = Weigh(block.size, block.interval);
    const Weight after = Weigh(block.size, interval);
    const bool survives =
        block.size > 0 && random.Uniform() * ChanceOfSample(block.size, block.interval) <=
                              ChanceOfSample(block.size, interval);
    totals.Reweigh(block.series, before, survives ? after : Weight{});
    ages.AdjustLive(block.series, block.birth, AgeTable::Change::Of(before, -1), true);
    if (survives) ages.AdjustLive(block.series, block.birth, AgeTable::Change::Of(after), true);
    block.interval = interval;
    return survives;
  });
}

}  // namespace seep
