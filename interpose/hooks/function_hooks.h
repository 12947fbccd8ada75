// Decides which allocators have their functions hooked, for the calls that neither seep's exports
// nor a patched import table would get. Call these under a ReentryGuard, outside the allocator.
#pragma once

#include "interpose/allocators/hooked_allocator.h"
#include "interpose/base/lock.h"

namespace seep {

class FunctionHooks {
 public:
  // Returns the allocator that is linked into the program, or null if there is none that seep
  // knows.
  const HookedAllocator* ExamineProgram();
  bool HookProgram() { return program_.Hook(); }

  // Hooks the library that holds `malloc`, and returns whether that has worked.
  bool HookLibraryOf(const void* malloc);
  bool HookLibc();

  // Returns whether the library that holds `malloc` has functions of its own that are in use.
  static bool HasCallsPastExports(const void* malloc);

  void UnhookAll();
  void ResetAfterFork() { lock_.ResetAfterFork(); }

 private:
  bool Hook(HookedAllocator& allocator, const dl_phdr_info& module);

  Lock lock_;
  HookedAllocator program_;
  HookedAllocator library_;
  HookedAllocator libc_;
};

}  // namespace seep
