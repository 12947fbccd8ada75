// Asks the host's allocator how much it has handed out. That includes calls that no hook saw. Only
// the worker uses it.
//
// Each answer takes the allocator's locks. glibc walks every free chunk under them, for most of a
// second if there are millions, so it is asked only while there cannot be many.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "interpose/collect/allocator_info.h"
#include "interpose/collect/tables.h"
#include "interpose/sources/census/platform/libc_heap.h"

namespace seep {

class AllocatorStatistics {
 public:
  explicit AllocatorStatistics(SharedTables& tables) : libc_heap_(tables) {}

  // Finds the functions to ask: a linked-in allocator's, or else those in the module that holds
  // malloc. It takes the loader's lock.
  void Find(const AllocatorInfo& info);

  // tcmalloc has no fork handlers, so a child may find locks held that other threads had.
  bool survives_fork() const { return !counters_.HasTcmalloc(); }
  // Whether malloc is the C library's own.
  bool is_libc() const { return is_libc_; }
  // Whether the answers are about an allocator that the program uses beside malloc.
  bool counts_other_heap() const { return counts_other_heap_; }

  std::optional<HeapSize> Ask(bool may_walk_free_lists);

 private:
  std::optional<HeapSize> AskJemalloc() const;
  std::optional<HeapSize> AskTcmalloc() const;

  bool is_libc_ = false;
  LibcHeap libc_heap_;
  AllocatorCounters counters_;
  bool counts_other_heap_ = false;
};

}  // namespace seep
