// The statistics of the C library's own malloc.
#pragma once

#include <cstdint>
#include <optional>

#include "interpose/base/dynamic_section.h"
#include "interpose/collect/tables.h"

namespace seep {

struct HeapSize {
  uint64_t in_use = 0;
  uint64_t held = 0;  // with free space and tables; the most that can be resident
};

class LibcHeap {
 public:
  explicit LibcHeap(SharedTables& tables) : tables_(tables) {}

  void Find(const DynamicSection& libc);

  // Returns nothing if the library cannot say, or if asking could hold its locks for long.
  std::optional<HeapSize> Ask();

 private:
  SharedTables& tables_;
  void* function_ = nullptr;

  // What was known at the last question.
  uint64_t free_chunks_ = 0;
  uint64_t fast_chunks_ = 0;
  BlockCounts all_blocks_;
  BlockCounts tiny_blocks_;
};

}  // namespace seep
