#include "interpose/base/system.h"
#include "interpose/sources/cpu/platform/thread_state.h"

namespace seep {

// The ABI has no mark for the thread's control block, so any readable one counts.
[[gnu::no_stack_protector]] bool HasThreadLocalStorage() {
  return IsReadable(reinterpret_cast<uintptr_t>(__builtin_thread_pointer()));
}

}  // namespace seep
