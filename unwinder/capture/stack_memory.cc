#include "unwinder/capture/stack_memory.h"

#include <pthread.h>

#include "interpose/base/auxiliary_glibc.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

// A stack pointer further than this below the known part is taken to be on another stack.
constexpr uintptr_t kMaxExtension = uintptr_t{4} << 20;

struct KnownStack {
  uintptr_t low;  // every page from here to `high` is readable while the thread lives
  uintptr_t high;
  uintptr_t unreadable;  // a page below `low`, such as the guard; 0 if none was met
};

constinit thread_local KnownStack known{};

// glibc puts a thread's descriptor at the top of its stack. The first thread's is elsewhere, but
// there the kernel left the random bytes. A child forked by another thread has a descriptor too.
uintptr_t TopOfStack(uintptr_t sp) {
  const uintptr_t descriptor = pthread_self();
  for (const uintptr_t top : {descriptor, AuxiliaryValue(AT_RANDOM)}) {
    if (top > sp && top - sp < kMaxExtension) return PageOf(top) + kPageBytes;
  }
  return 0;
}

}  // namespace

StackMemory::StackMemory(uintptr_t sp) {
  if (known.high == 0) known.low = known.high = TopOfStack(sp);
  if (sp < known.low && known.low - sp < kMaxExtension && PageOf(sp) > known.unreadable) {
    while (known.low > sp && IsReadable(known.low - kPageBytes)) known.low -= kPageBytes;
    if (known.low > sp) known.unreadable = known.low - kPageBytes;
  }
  if (sp >= known.low && sp < known.high) {
    low_ = sp;
    high_ = known.high;
  }
}

bool StackMemory::CheckPage(uintptr_t address) {
  if (PageOf(address) != checked_page_ && !IsReadable(address)) return false;
  checked_page_ = PageOf(address);
  return true;
}

}  // namespace seep
