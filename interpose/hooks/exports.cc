#include "interpose/hooks/exports.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/system.h"
#include "interpose/hooks/forwarding.h"
#include "interpose/hooks/import_patching.h"
#include "interpose/hooks/platform/relocations.h"
#include "interpose/platform/cpu.h"

namespace seep {
namespace {

// The loader passes over a symbol whose value is 0.
void Withdraw(const dl_phdr_info& self, std::span<const Redirection> exports) {
  const DynamicSection section(self);
  uintptr_t first = UINTPTR_MAX;
  uintptr_t end = 0;
  for (const Redirection& each : exports) {
    const auto value = reinterpret_cast<uintptr_t>(&section.FindSymbol(each.symbol)->st_value);
    first = std::min(first, PageOf(value));
    end = std::max(end, PageOf(value) + PageBytes());
  }
  // The library is linked with its code on pages of its own, so these hold none.
  if (exports.empty() || Syscall(SYS_mprotect, first, end - first, PROT_READ | PROT_WRITE) != 0)
    return;
  for (const Redirection& each : exports)
    const_cast<ElfW(Sym)*>(section.FindSymbol(each.symbol))->st_value = 0;
  Syscall(SYS_mprotect, first, end - first, PROT_READ);
}

bool MayImport(const dl_phdr_info& library, std::span<const Redirection> exports) {
  const DynamicSection section(library);
  // A library that defines nothing may have an empty table, which says nothing of its imports.
  return section.UnhashedSymbols().size() <= 1 ||
         std::ranges::any_of(section.UnhashedSymbols(), [&](const ElfW(Sym) & symbol) {
           const char* name = section.NameOf(symbol);
           return std::ranges::any_of(exports, [name](const Redirection& each) {
             return each.symbol[0] == name[0] && std::string_view(each.symbol) == name;
           });
         });
}

bool WantsMoreOfJemalloc(const dl_phdr_info& module) {
  const DynamicSection section(module);
  return std::ranges::any_of(section.data_relocations(), [&](const ElfW(Rela) & relocation) {
    if (!IsAddressSlot(relocation)) return false;
    const std::string_view name = section.NameOf(section.symbol(ELF64_R_SYM(relocation.r_info)));
    return name == "sallocx" || name == "nallocx" || name.starts_with("mallctl");
  });
}

}  // namespace

void WithdrawAllocatorExports() {
  std::array<Redirection, kHookCount> all{};
  size_t count = 0;
  for (size_t index = 0; index < kHookCount; ++index) {
    const HookInfo info = Describe(static_cast<Hook>(index));
    void* definition = bindings.definitions[index];
    if (definition != nullptr) all[count++] = {info.symbol, info.address, definition};
  }
  ForEachModule([backed = std::span(all).first(count)](const dl_phdr_info& module) {
    ModuleContains(module, &next) ? Withdraw(module, backed) : PatchModule(module, backed, false);
    return false;
  });
}

void WithdrawUnbackedExports() {
  BindToFollowing();
  std::array<Redirection, kHookCount> unbound{};
  size_t count = 0;
  size_t weakly_used = 0;  // operators come last, and are never referred to weakly
  for (size_t index = 0; index < kHookCount; ++index) {
    const auto hook = static_cast<Hook>(index);
    const HookInfo info = Describe(hook);
    // glibc has cfree only for old programs, under a version that is hidden from lookups.
    const bool is_backed =
        bindings.definitions[index] != nullptr || FindForeignDefinition(info.symbol) != nullptr;
    if (is_backed || hook == Hook::kCfree) continue;
    unbound[count++] = {info.symbol, info.address, nullptr};
    if (!IsOperator(hook)) weakly_used = count;
  }
  std::array<Redirection, kHookCount> kept = unbound;
  for (Redirection& redirection : kept) redirection.to = redirection.from;

  // The modules that are loaded are bound already. A library's constructor may have acted on that,
  // so it keeps the substitutes, unless it would go on to call what has none.
  ForEachModule([&](const dl_phdr_info& module) {
    if (ModuleContains(module, &next)) {
      Withdraw(module, std::span(unbound).first(count));
    } else if (module.dlpi_name[0] == '\0' ||
               MayImport(module, std::span(unbound).first(weakly_used))) {
      const bool unbind = module.dlpi_name[0] == '\0' || WantsMoreOfJemalloc(module);
      PatchModule(module, std::span(unbind ? unbound : kept).first(weakly_used));
    }
    return false;
  });
}

}  // namespace seep
