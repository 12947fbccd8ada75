// What the live samples say about the heap as a whole. Only the worker uses it. It holds
// the tables' lock for a few microseconds at a time.
#pragma once

#include <cstdint>
#include <span>

#include "interpose/collect/tables.h"
#include "interpose/sources/census/page_map.h"
#include "interpose/sources/census/usage_table.h"

namespace seep {

class HeapSurvey {
 public:
  struct LargeBlock {
    uintptr_t start;
    uintptr_t end;
    float weight;  // how many such blocks it stands for
    uint32_t series;
    uint32_t birth;
  };

  // `has_headers` says that each block of malloc's costs what it does in the C library's malloc.
  void Take(SharedTables& shared, bool has_headers);

  uint64_t bytes_in_use() const { return bytes_in_use_; }
  uint64_t bytes_in_other_heap() const { return bytes_in_other_heap_; }  // a part of those
  std::span<const LargeBlock> large_blocks() const { return {large_, large_count_}; }  // in order

  // Returns the bytes in use that were never touched or are swapped out. Small blocks share their
  // pages, and are taken to be resident. If there is a `usage`, the large blocks are added to it.
  uint64_t AbsentBytes(PageMap& pages, UsageTable* usage) const;

 private:
  void NoteLarge(const LargeBlock& block);

  uint64_t bytes_in_use_ = 0;
  uint64_t bytes_in_other_heap_ = 0;
  uint64_t smallest_large_ = 0;
  LargeBlock* large_ = nullptr;
  size_t large_count_ = 0;
};

}  // namespace seep
