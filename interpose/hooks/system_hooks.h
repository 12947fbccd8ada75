// The hooks on the functions that map memory, that start and reap threads, and that wait.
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
};

// The names of all entry points, by number.
#define SEEP_LABEL(Name, symbol, label, ...) label,
inline constexpr auto kEntryPointNames = std::to_array<const char*>(
    {SEEP_HOOKS(SEEP_LABEL) "mmap", "mremap", "mprotect", "brk", "sbrk", "pthread_create"});
#undef SEEP_LABEL

struct SystemHook {
  RealFunction* real;
  void* address;  // of seep's function
};

std::span<const SystemHook> MappingHooks();
std::span<const SystemHook> ThreadHooks();
std::span<const SystemHook> WaitHooks();

template <typename Visit>
void ForEachSystemHook(Visit visit) {
  for (const auto hooks : {MappingHooks(), ThreadHooks()}) {
    for (const SystemHook& hook : hooks) visit(hook);
  }
}

// Returns the function to jump to in place of libc's syscall(), or null if the call maps nothing.
void* RouteMappingSyscall(long number);

void ResetThreadHooksAfterFork();

}  // namespace seep
