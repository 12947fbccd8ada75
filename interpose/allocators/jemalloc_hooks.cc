#include "interpose/allocators/jemalloc_hooks.h"

#include "interpose/allocators/counting.h"
#include "interpose/allocators/hook_list.h"
#include "interpose/base/system.h"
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
    counting::Count(static_cast<uint32_t>(label) | HeapSource::kOtherHeap, block, bytes);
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

void JemallocHooks::Expanded(void*, int, void* block, size_t, size_t size, uintptr_t,
                             const uintptr_t*) {
  if (counting::MayBeSampled(block)) slow_paths::Free(block);
  counting::Count(static_cast<uint32_t>(Hook::kRealloc) | HeapSource::kOtherHeap, block, size);
}

bool JemallocHooks::Install(const AllocatorCounters& counters, UsableSize usable_size) {
  if (handle_ != nullptr) return true;
  if (counters.mallctl == nullptr || usable_size == nullptr || CountThreads() != 1) return false;
  counters_ = counters;
  usable_size_ = usable_size;
  struct {
    decltype(&Allocated) allocated;
    decltype(&Freeing) freeing;
    decltype(&Expanded) expanded;
    void* extra;
  } hooks{Allocated, Freeing, Expanded, this};
  Control("experimental.hooks.install", static_cast<void*>(&handle_), &hooks, sizeof hooks);
  return handle_ != nullptr;
}

void JemallocHooks::Remove() {
  if (handle_ == nullptr || CountThreads() != 1) return;
  Control("experimental.hooks.remove", nullptr, static_cast<void*>(&handle_), sizeof handle_);
  handle_ = nullptr;
}

void JemallocHooks::Control(const char* name, void* out, void* in, size_t in_bytes) const {
  size_t out_bytes = sizeof handle_;
  counters_.mallctl(name, out, out != nullptr ? &out_bytes : nullptr, in, in_bytes);
  // Any further call takes the mark off this thread.
  counters_.mallctl("version", nullptr, nullptr, nullptr, 0);
}

}  // namespace seep
