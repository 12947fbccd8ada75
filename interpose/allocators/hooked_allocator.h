// Hooks the functions of one module's allocator themselves, all of them or none. It sees the calls
// that no import table has: from within the module, through a stored pointer, or by RTLD_DEEPBIND.
//
// The module must never be unloaded. What is found out is kept for later recordings. It calls the
// dynamic loader and malloc, and is for one thread at a time, under a ReentryGuard.
#pragma once

#include <array>

#include "interpose/allocators/interception.h"
#include "interpose/allocators/jemalloc_hooks.h"
#include "interpose/allocators/known_allocator.h"

namespace seep {

class HookedAllocator {
 public:
  // Looks at the module, the first time, and changes nothing yet. `malloc` is the definition that
  // the process uses. Returns whether the module has an allocator that seep knows.
  bool Examine(const dl_phdr_info& module, const void* malloc);

  // Returns whether its calls now reach seep. If not, obstacle() completes "... because".
  [[nodiscard]] bool Hook();
  void Unhook();
  std::string_view obstacle() const { return obstacle_.view(); }

  // Returns what behaves as a function does without its hook, or null if it gets none.
  void* OriginalOf(const void* function) const;

  const char* name() const { return name_; }
  // Whether some of its blocks, such as those of mimalloc's explicit heaps, go unseen.
  bool has_unseen_functions() const { return has_unseen_functions_; }
  CodeRange text() const { return text_; }
  // Only the program's has one.
  LinkedAllocator linked() const { return linked_; }

 private:
  bool Prepare(const Decoder& decoder, const KnownAllocator& allocator,
               const DynamicSection& exports);

  bool is_examined_ = false;
  bool is_prepared_ = false;
  bool is_other_heap_ = false;
  bool has_unseen_functions_ = false;
  const char* name_ = nullptr;
  FixedString<128> obstacle_;
  CodeRange text_;

  std::array<InterceptedFunction, DetourSet::kCapacity> functions_{};
  DetourSet detours_;

  std::array<LinkedAllocator::Code, 512> code_{};
  LinkedAllocator linked_;
  JemallocHooks::UsableSize usable_size_ = nullptr;
  JemallocHooks jemalloc_hooks_;
};

}  // namespace seep
