// Hooks the functions of a pool, all of them or none. They must be in one module.
//
// It calls the dynamic loader and malloc, and is for one thread at a time, under a ReentryGuard. It
// must last as long as the process, since a thread may still be in one of its detours.
#pragma once

#include <link.h>

#include <array>
#include <string_view>

#include "interpose/base/fixed_string.h"
#include "interpose/detour/detour.h"
#include "interpose/format/pools.h"

namespace seep {

class HookedPool {
 public:
  // Looks for the functions that `description` names, as format::ParsePool() takes it, and changes
  // nothing yet. Call it only once. Without an address, it tries all modules.
  void Prepare(std::string_view description, const void* address_in_module = nullptr);
  std::string_view description() const { return description_.view(); }

  // Returns whether their calls now reach seep. If not, obstacle() completes "... because".
  [[nodiscard]] bool Hook();
  void Unhook() { detours_.Restore(); }
  std::string_view obstacle() const { return obstacle_.view(); }

  // Calls visit(name) for each function that takes blocks.
  template <typename Visit>
  void ForEachEntry(Visit visit) const {
    for (size_t index = 0; index < count_; ++index) {
      const format::PoolFunction& each = functions_[index].description;
      if (each.role() == format::PoolFunction::Role::kTake) visit(each.name);
    }
  }

 private:
  struct Function : Observer {
    format::PoolFunction description;
    const HookedPool* owner = nullptr;
    uintptr_t address = 0;

    DetourRequest Request(CodeRange code) const;
    uintptr_t PoolOf(const Call& call) const;
    size_t SizeOf(const Call& call) const;
  };

  static bool Before(const Observer& self, Observer::Call& call);
  static void After(const Observer& self, const Observer::Call& call);

  bool FindAllIn(const dl_phdr_info& module);
  void AddDetours();

  FixedString<format::PoolFunctions::kLongestText + 1> description_;
  FixedString<512> obstacle_;
  std::array<Function, format::PoolFunctions().functions.size()> functions_{};
  size_t count_ = 0;
  bool has_pools_ = false;  // or else the functions do not say which, and all blocks count as one's
  CodeRange text_;
  DetourSet detours_;
};

}  // namespace seep
