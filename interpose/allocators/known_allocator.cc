#include "interpose/allocators/known_allocator.h"

#include <algorithm>

#include "interpose/base/platform/libc.h"

namespace seep {

std::optional<KnownAllocator> KnownAllocator::Find(const ModuleSymbols& symbols) {
  const auto has = [&](std::string_view prefix, std::string_view name) {
    return symbols.Find(prefix, name) != 0;
  };
  const std::string_view je = symbols.jemalloc_prefix();
  if (IsLibc(symbols.exports())) return KnownAllocator(symbols, Family::kLibc, "");
  if (has(je, "malloc_message") && (has(je, "malloc") || has(je, "mallocx")))
    return KnownAllocator(symbols, Family::kJemalloc, je);
  if (has("tc_", "malloc") && has("tc_", "version"))
    return KnownAllocator(symbols, Family::kTcmalloc, "tc_");
  if (has("", "TCMallocInternalMalloc"))
    return KnownAllocator(symbols, Family::kGoogleTcmalloc, "");
  if (has("mi_", "free") && has("mi_", "option_get"))
    return KnownAllocator(symbols, Family::kMimalloc, "mi_");
  return std::nullopt;
}

KnownAllocator::KnownAllocator(const ModuleSymbols& symbols, Family family, std::string_view prefix)
    : symbols_(symbols), family_(family), prefix_(prefix) {
  if (family == Family::kJemalloc) Add(kJemallocFunctions, prefix, true);
  if (family == Family::kGoogleTcmalloc) Add(kGoogleTcmallocFunctions, prefix, true);
  if (family == Family::kLibc && IsMusl()) {
    Add(kMuslFunctions, prefix, true);
  } else {
    Add(kStandardFunctions, prefix, true);
  }
  if (family == Family::kTcmalloc) Add(kTcmallocFunctions, prefix, true);
  if (family == Family::kMimalloc) Add(kMimallocFunctions, prefix, true);
  if (family != Family::kLibc) {
    Add(kReplaceableFunctions, prefix, true);
    // These may be the allocator's under a second name, or the program's wrappers around it.
    Add(kStandardFunctions, "", false);
    Add(kReplaceableFunctions, "", false);
    Add(kOperators, "", false);
  }
  // A block must not be sampled before its free can be seen.
  std::ranges::partition(std::span(functions_).first(count_), [](const Function& function) {
    return function.description->label == Hook::kFree;
  });
}

void KnownAllocator::Add(std::span<const AllocatorFunction> table, std::string_view prefix,
                         bool is_own) {
  for (const AllocatorFunction& row : table) {
    const uintptr_t address = symbols_.Find(prefix, static_cast<const char*>(row.name));
    if (address != 0 && count_ < functions_.size() &&
        std::ranges::count(functions(), address, &Function::address) == 0) {
      functions_[count_++] = {address, &row, row.is_leaf && is_own};
    }
  }
}

const char* KnownAllocator::name() const {
  switch (family_) {
    case Family::kLibc:
      return IsMusl() ? "musl" : "glibc";
    case Family::kJemalloc:
      return "jemalloc";
    case Family::kMimalloc:
      return "mimalloc";
    default:
      return "tcmalloc";
  }
}

std::array<uintptr_t, 3> KnownAllocator::OtherEntries() const {
  return {Own("mallctl"), symbols_.Find("", "jemalloc_constructor"), Own("reserve_os_memory_ex")};
}

AllocatorCounters KnownAllocator::Counters() const {
  AllocatorCounters counters;
  counters.Find([this](std::string_view name) {
    return reinterpret_cast<void*>(symbols_.Find(name == "mallctl" ? prefix_ : "", name));
  });
  return counters;
}

}  // namespace seep
