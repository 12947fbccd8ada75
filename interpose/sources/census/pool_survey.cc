#include "interpose/sources/census/pool_survey.h"

#include <algorithm>

#include "interpose/base/hash.h"

namespace seep {
namespace {

using LargeBlock = HeapSurvey::LargeBlock;

constexpr size_t kPoolSlotsPerLock = 256;

const LargeBlock* BlockAround(std::span<const LargeBlock> large, uintptr_t address) {
  const auto after = std::ranges::upper_bound(large, address, {}, &LargeBlock::start);
  return after != large.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

}  // namespace

bool PoolSurvey::IsNew(uint64_t first, uint64_t second) {
  const uint64_t key = Mix(Mix(0, first), second);
  if (seen_.Find(key) != 0 || !seen_.Reserve()) return false;
  seen_.Insert(key, 1);
  return true;
}

void PoolSurvey::NoteChunk(uint32_t series) {
  if (count_ < chunk_series_.size() && IsNew(series, 0)) chunk_series_[count_++] = series;
}

void PoolSurvey::Take(SharedTables& shared, std::span<const LargeBlock> large, UsageTable& usage) {
  using enum format::UsageValue;
  count_ = 0;
  for (size_t first = 0;; first += kPoolSlotsPerLock) {
    const auto tables = shared.LockToRead();
    const auto visit = [&](uintptr_t address, const PoolEntry& entry) {
      has_seen_pool_ = true;
      Usage* row = usage.Row(entry.block.series, "");
      if (row == nullptr) return;
      if (entry.is_abandoned)
        (*row)[kUsageUnjoined] += Weigh(entry.block.size, entry.block.interval).amount;
      if (const LargeBlock* chunk = BlockAround(large, address)) {
        // A younger chunk has only taken the place of the block's own.
        if (chunk->birth > entry.block.birth || !IsNew(entry.block.series, chunk->start)) return;
        (*row)[kUsageAccessible] += chunk->end - chunk->start;
        ++(*row)[kUsageAreas];
        NoteChunk(chunk->series);
      } else if (const std::optional<Range> range = tables->ranges.At(address);
                 range && range->IsCharged() && range->backing != Range::Backing::kStack) {
        NoteChunk(range->series);
      }
    };
    if (!tables || !tables->pooled.VisitSlots(first, kPoolSlotsPerLock, visit)) break;
  }
  seen_.Clear();
}

}  // namespace seep
