// The hooks on the functions that map memory, create files, start and reap threads, and wait.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "interpose/allocators/hook_list.h"
#include "interpose/base/real_function.h"

namespace seep {

// The hooked functions that are the innermost frames of stacks. Their numbers follow those of the
// allocator's functions.
enum SystemEntryPoint : uint32_t {
  kMmap = kHookCount,
  kMremap,
  kMprotect,
  kBrk,
  kSbrk,
  kPthreadCreate,
  kMemfdCreateCall,
  kShmOpen,
  kOpen,
  kMkstemp,
  kFopen,
  kTmpfile,
};

// The names of all entry points, by number.
#define SEEP_LABEL(Name, symbol, label, ...) label,
inline constexpr auto kEntryPointNames = std::to_array<const char*>(
    {SEEP_HOOKS(SEEP_LABEL) "mmap", "mremap", "mprotect", "brk", "sbrk", "pthread_create",
     "memfd_create", "shm_open", "open", "mkstemp", "fopen", "tmpfile"});
#undef SEEP_LABEL

struct SystemHook {
  RealFunction* real;
  void* address;  // of seep's function
};

std::span<const SystemHook> MappingHooks();
std::span<const SystemHook> FileHooks();
std::span<const SystemHook> ThreadHooks();
std::span<const SystemHook> WaitHooks();

template <typename Visit>
void ForEachSystemHook(Visit visit) {
  for (const auto hooks : {MappingHooks(), FileHooks(), ThreadHooks()}) {
    for (const SystemHook& hook : hooks) visit(hook);
  }
}

// Returns the function to jump to in place of libc's syscall(), or null if the call maps nothing.
void* RouteMappingSyscall(long number);
// The same for memfd_create, which older programs have to call like that.
long MemfdCreateThroughSyscall(long number, long name, long flags);

void ResetThreadHooksAfterFork();

}  // namespace seep
