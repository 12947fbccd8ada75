#include "interpose/allocators/jemalloc_hooks.h"

#include "interpose/allocators/counting.h"
#include "interpose/allocators/hook_list.h"
#include "interpose/sources/heap/heap_source.h"

namespace seep {
namespace {

// The start of hook_alloc_t in jemalloc's hook.h. The numbers after these differ between releases.
enum AllocationKind { kMalloc, kPosixMemalign, kAlignedAlloc, kCalloc, kMemalign };

}  // namespace

void JemallocHooks::Allocated(void* self, int kind, void* block, uintptr_t,
                              const uintptr_t* arguments) {
  if (block == nullptr) return;
  const auto& hooks = *static_cast<const JemallocHooks*>(self);
  const auto count = [&](Hook label, size_t bytes) {
    counting::Count(static_cast<uint32_t>(label) | hooks.heap_, block, bytes);
  };
  switch (kind) {
    case kMalloc:
      return count(Hook::kMalloc, arguments[0]);
    case kPosixMemalign:
      return count(Hook::kPosixMemalign, arguments[2]);
    case kAlignedAlloc:
    case kMemalign:
      return count(Hook::kMemalign, arguments[1]);
    case kCalloc:
      return count(Hook::kCalloc, arguments[0] * arguments[1]);
    default:
      return count(Hook::kMalloc, hooks.usable_size_(block, 0));
  }
}

void JemallocHooks::Freeing(void*, int, void* block, const uintptr_t*) {
  if (counting::MayBeSampled(block)) slow_paths::Free(block);
}

void JemallocHooks::Expanded(void* self, int, void* block, size_t, size_t size, uintptr_t,
                             const uintptr_t*) {
  if (counting::MayBeSampled(block)) slow_paths::Free(block);
  counting::Count(static_cast<uint32_t>(Hook::kRealloc) | static_cast<JemallocHooks*>(self)->heap_,
                  block, size);
}

bool JemallocHooks::Install(const AllocatorCounters& counters, UsableSize usable_size,
                            bool is_other_heap) {
  if (handle_ != nullptr) return true;
  if (counters.mallctl == nullptr || usable_size == nullptr) return false;
  counters_ = counters;
  usable_size_ = usable_size;
  heap_ = is_other_heap ? HeapSource::kOtherHeap : 0;
  struct {
    decltype(&Allocated) allocated;
    decltype(&Freeing) freeing;
    decltype(&Expanded) expanded;
    void* extra;
  } hooks{Allocated, Freeing, Expanded, this};
  size_t size = sizeof handle_;
  return counters.mallctl("experimental.hooks.install", static_cast<void*>(&handle_), &size, &hooks,
                          sizeof hooks) == 0;
}

void JemallocHooks::Remove() {
  if (handle_ != nullptr)
    counters_.mallctl("experimental.hooks.remove", nullptr, nullptr, static_cast<void*>(&handle_),
                      sizeof handle_);
  handle_ = nullptr;
}

}  // namespace seep
