#include <asm/prctl.h>

#include "interpose/base/system.h"
#include "interpose/sources/cpu/platform/thread_state.h"

namespace seep {

// The ABI has the thread's control block begin with its own address.
[[gnu::no_stack_protector]] bool HasThreadLocalStorage() {
  uintptr_t block = 0;
  Syscall(SYS_arch_prctl, ARCH_GET_FS, &block);
  return block != 0 && IsReadable(block) && Load<uintptr_t>(block) == block;
}

}  // namespace seep
