// Sees jemalloc's calls through its own experimental.hooks, which releases 5.2 and 5.3 have. That
// sends every call down the allocator's slow path, so it is used only where a detour cannot be.
//
// Installing or removing them marks every thread, and jemalloc 5.3 keeps a dangling pointer to a
// thread that ends while it is marked. So both are done only while the process has one thread. The
// same befalls a thread whose first call comes from libc as it ends, so this must not be the
// allocator behind malloc.
#pragma once

#include <cstddef>

#include "interpose/collect/allocator_info.h"

namespace seep {

// Both functions call the allocator. If they stay installed, the hooks only pass over each call.
class JemallocHooks {
 public:
  using UsableSize = size_t (*)(const void*, int);

  [[nodiscard]] bool Install(const AllocatorCounters& counters, UsableSize usable_size);
  void Remove();

 private:
  static void Allocated(void* self, int kind, void* block, uintptr_t, const uintptr_t* arguments);
  static void Freeing(void*, int, void* block, const uintptr_t*);
  static void Expanded(void* self, int, void* block, size_t, size_t size, uintptr_t,
                       const uintptr_t*);

  void Control(const char* name, void* out, void* in, size_t in_bytes) const;

  AllocatorCounters counters_;
  UsableSize usable_size_ = nullptr;
  void* handle_ = nullptr;
};

}  // namespace seep
