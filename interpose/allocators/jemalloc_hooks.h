// Sees jemalloc's calls through its own experimental.hooks, which releases 5.2 and 5.3 have. That
// sends every call down the allocator's slow path, so it is used only where a detour cannot be.
#pragma once

#include <cstddef>

#include "interpose/collect/allocator_info.h"

namespace seep {

// One thread at a time installs and removes it. Both call the allocator.
class JemallocHooks {
 public:
  using UsableSize = size_t (*)(const void*, int);

  [[nodiscard]] bool Install(const AllocatorCounters& counters, UsableSize usable_size,
                             bool is_other_heap);
  void Remove();

 private:
  static void Allocated(void* self, int kind, void* block, uintptr_t, const uintptr_t* arguments);
  static void Freeing(void*, int, void* block, const uintptr_t*);
  static void Expanded(void* self, int, void* block, size_t, size_t size, uintptr_t,
                       const uintptr_t*);

  AllocatorCounters counters_;
  UsableSize usable_size_ = nullptr;
  uint32_t heap_ = 0;
  void* handle_ = nullptr;
};

}  // namespace seep
