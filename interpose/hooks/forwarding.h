// Where each hook forwards to: the definition that the program would have used without seep.
//
// The table is filled at the first call of any hook, without allocating. Threads that race there
// store the same values. A forked child keeps it.
#pragma once

#include <algorithm>
#include <array>

#include "interpose/allocators/hook_list.h"

namespace seep {

struct NextFunctions {
  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SEEP_DECLARE(Name, symbol, label, Result, parameters, ...) Result(*Name) parameters;
  SEEP_HOOKS(SEEP_DECLARE)
#undef SEEP_DECLARE
};

extern constinit NextFunctions next [[gnu::visibility("hidden")]];

struct Bindings {
  // The definitions as the loader has them. `next` differs where it uses a substitute.
  std::array<void*, kHookCount> definitions{};
  const char* allocator = "";  // the path of the module that defines malloc
  // Something ahead of seep replaces malloc or some operators, so blocks from the others may be
  // freed unseen. They are then recorded only where they reach malloc.
  bool operators_shadowed = false;
  struct Extent {
    uintptr_t start = 0;
    uintptr_t end = 0;

    bool Contains(const void* code) const {
      return reinterpret_cast<uintptr_t>(code) - start < end - start;
    }
  };
  // The libraries that define malloc, libc aside. What they map holds blocks.
  std::array<Extent, 4> allocator_code{};
  // The program's code, if it defines malloc, until seep's constructor has run. Nothing else of
  // the program runs before that, so what it maps is the allocator's.
  Extent early_allocator;
  // The same code, if seep sees the calls of an allocator in it.
  Extent linked_allocator;
  // An old libpthread maps stacks through the hooks, but those are counted as threads.
  Extent thread_library;

  bool IsInAllocator(const void* code) const {
    return early_allocator.Contains(code) ||
           std::ranges::any_of(allocator_code,
                               [code](const Extent& extent) { return extent.Contains(code); });
  }
};

extern constinit Bindings bindings [[gnu::visibility("hidden")]];

// Forwards to the definitions that follow seep in load order. Does nothing the second time.
void BindToFollowing();

// Forwards to the first accepted definitions outside the program, for when seep is not ahead of the
// allocator and gets its calls by patching. No thread may be in a hook.
void BindToFirst(bool (*accepts)(const void* definition));

// Where a hook goes on to its definition, it goes to this function from now on.
void ForwardInstead(Hook hook, void* function);

}  // namespace seep
