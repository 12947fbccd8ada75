#include "jvm/stacks/java_thread.h"

#include <pthread.h>

#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"
#include "interpose/platform/cpu.h"

namespace seep::jvm {
namespace {

// The value may be anything that some library keeps in a key. HotSpot's default size of a stack is
// not a multiple of the larger pages.
bool OwnsThisStack(const VmLayout& layout, StackMemory& memory, uintptr_t sp, uintptr_t thread) {
  constexpr uintptr_t kMaxStackBytes = uintptr_t{1} << 32;
  uintptr_t base = 0;
  uintptr_t size = 0;
  return thread != 0 && recorder->read_stack(memory, thread + layout.thread.stack_base, base) &&
         recorder->read_stack(memory, thread + layout.thread.stack_size, size) &&
         size < kMaxStackBytes && base % kSmallestPageBytes == 0 && base - sp < size;
}

}  // namespace

uintptr_t JavaThreads::Current(const VmLayout& layout, StackMemory& memory, uintptr_t sp,
                               bool called_from_java) {
  // HotSpot keeps each of its threads, of whatever kind, under one pthread key.
  if (const uintptr_t vtable = vtable_.load(std::memory_order_acquire)) {
    const auto thread = reinterpret_cast<uintptr_t>(pthread_getspecific(key_));
    return thread != 0 && (called_from_java || Load<uintptr_t>(thread) == vtable) ? thread : 0;
  }
  for (unsigned key = 0; called_from_java && key < CountThreadKeys(); ++key) {
    const auto thread = reinterpret_cast<uintptr_t>(pthread_getspecific(key));
    if (!OwnsThisStack(layout, memory, sp, thread)) continue;
    key_ = key;
    vtable_ = Load<uintptr_t>(thread);
    return thread;
  }
  return 0;
}

}  // namespace seep::jvm
