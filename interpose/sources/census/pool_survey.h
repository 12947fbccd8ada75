// Finds the chunks that the sampled blocks of pools lie in. Only the worker uses it. It holds the
// tables' lock for a few microseconds at a time.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "interpose/base/hash_index.h"
#include "interpose/collect/tables.h"
#include "interpose/sources/census/heap_survey.h"
#include "interpose/sources/census/usage_table.h"

namespace seep {

class PoolSurvey {
 public:
  // Gives each series of a pool its row of usage, as format::UsageValue describes it.
  void Take(SharedTables& shared, std::span<const HeapSurvey::LargeBlock> large, UsageTable& usage);

  bool has_seen_pool() const { return has_seen_pool_; }
  // Returns the series of blocks or mappings that the last survey found to be chunks.
  std::span<const uint32_t> chunk_series() const { return std::span(chunk_series_).first(count_); }

 private:
  bool IsNew(uint64_t first, uint64_t second);
  void NoteChunk(uint32_t series);

  HashIndex seen_;
  bool has_seen_pool_ = false;
  size_t count_ = 0;
  std::array<uint32_t, 1024> chunk_series_;
};

}  // namespace seep
