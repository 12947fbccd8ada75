// Tells which allocator a module holds, and where its functions are.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "interpose/allocators/functions.h"
#include "interpose/allocators/module_symbols.h"
#include "interpose/collect/allocator_info.h"
#include "interpose/detour/detour.h"

namespace seep {

class KnownAllocator {
 public:
  enum class Family { kLibc, kJemalloc, kTcmalloc, kGoogleTcmalloc, kMimalloc };

  struct Function {
    uintptr_t address;
    const AllocatorFunction* description;
    bool is_leaf;
  };

  static std::optional<KnownAllocator> Find(const ModuleSymbols& symbols);

  Family family() const { return family_; }
  const char* name() const;

  // Each function comes once, however many names it has. Those that free come first.
  std::span<const Function> functions() const { return std::span(functions_).first(count_); }
  // Returns the address of a function by its name without the allocator's prefix, or 0.
  uintptr_t Own(std::string_view name) const { return symbols_.Find(prefix_, name); }
  // Returns the other functions through which it takes memory, or 0 for each that is absent.
  std::array<uintptr_t, 3> OtherEntries() const;
  AllocatorCounters Counters() const;

 private:
  KnownAllocator(const ModuleSymbols& symbols, Family family, std::string_view prefix);
  void Add(std::span<const AllocatorFunction> table, std::string_view prefix, bool is_own);

  const ModuleSymbols& symbols_;
  Family family_;
  std::string_view prefix_;
  std::array<Function, DetourSet::kCapacity> functions_{};
  size_t count_ = 0;
};

}  // namespace seep
