#include "unwinder/stack_memory.h"

#include <pthread.h>

#include "interpose/base/platform/libc.h"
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

// The main thread's stack is known by the random bytes that the kernel has left on it. Both places
// are tried, since the main thread of a forked child may be running on another thread's stack.
uintptr_t TopOfStack(uintptr_t sp) {
  for (const uintptr_t top :
       {EndOfThreadStack(), PageOf(AuxiliaryValue(AT_RANDOM)) + PageBytes()}) {
    if (top > sp && top - sp < kMaxExtension) return top;
  }
  return 0;
}

// Extends the known part down to the address, if it can. Returns whether that is then within it.
bool Reach(uintptr_t address) {
  if (known.high == 0) known.low = known.high = TopOfStack(address);
  if (address < known.low && known.low - address < kMaxExtension &&
      PageOf(address) > known.unreadable) {
    while (known.low > address && IsReadable(known.low - PageBytes())) known.low -= PageBytes();
    if (known.low > address) known.unreadable = known.low - PageBytes();
  }
  return address >= known.low && address < known.high;
}

}  // namespace

bool IsOnThreadStack(uintptr_t low, uintptr_t high) { return Reach(high) && Reach(low); }

StackMemory::StackMemory(uintptr_t sp) {
  if (!Reach(sp)) return;
  low_ = sp;
  high_ = known.high;
}

bool StackMemory::ReadUnknown(uintptr_t address, uintptr_t& word) {
  if (copy_ != nullptr) return copy_->ReadStack(address, word);
  if (PageOf(address) != checked_page_ && !IsReadable(address)) return false;
  checked_page_ = PageOf(address);
  word = Load<uintptr_t>(address);
  return true;
}

}  // namespace seep
