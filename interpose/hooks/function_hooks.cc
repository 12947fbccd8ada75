#include "interpose/hooks/function_hooks.h"

#include <algorithm>
#include <optional>

#include "interpose/base/platform/libc.h"
#include "interpose/hooks/forwarding.h"

namespace seep {
namespace {

// The loader's lock is given up before the module is used, so it must be one that stays.
template <typename Predicate>
std::optional<dl_phdr_info> FirstModule(Predicate matches) {
  std::optional<dl_phdr_info> found;
  ForEachModule([&](const dl_phdr_info& module) {
    if (matches(module))
      found = {module.dlpi_addr, module.dlpi_name, module.dlpi_phdr, module.dlpi_phnum};
    return found.has_value();
  });
  return found;
}

std::optional<dl_phdr_info> ModuleOf(const void* address) {
  return FirstModule(
      [address](const dl_phdr_info& module) { return ModuleContains(module, address); });
}

bool ImportsOwnNames(const dl_phdr_info& module) {
  const DynamicSection section(module);
  return std::ranges::any_of(section.UnhashedSymbols(), [&](const ElfW(Sym) & symbol) {
    const std::string_view name = section.NameOf(symbol);
    return symbol.st_shndx == SHN_UNDEF && name.starts_with("tc_");
  });
}

}  // namespace

// seep's exports go on to the originals before any code is changed, so that no call counts twice.
bool FunctionHooks::Hook(HookedAllocator& allocator, const dl_phdr_info& module) {
  // It is not waited for: its holder may need the loader's lock, which this thread may have.
  if (!lock_.TryAcquire()) return false;
  const bool is_known = allocator.Examine(module, FindForeignDefinition("malloc"));
  if (is_known) {
    for (size_t index = 0; index < kHookCount; ++index) {
      if (void* original = allocator.OriginalOf(bindings.definitions[index]))
        ForwardInstead(static_cast<seep::Hook>(index), original);
    }
  }
  const bool is_hooked = is_known && allocator.Hook();
  lock_.Release();
  return is_hooked;
}

const HookedAllocator* FunctionHooks::ExamineProgram() {
  const auto program = FirstModule([](const dl_phdr_info&) { return true; });
  return program && program_.Examine(*program, FindForeignDefinition("malloc")) ? &program_
                                                                                : nullptr;
}

bool FunctionHooks::HookLibraryOf(const void* malloc) {
  const auto module = ModuleOf(malloc);
  return module && Hook(IsLibc(DynamicSection(*module)) ? libc_ : library_, *module);
}

bool FunctionHooks::HookLibc() {
  const auto libc =
      FirstModule([](const dl_phdr_info& module) { return IsLibc(DynamicSection(module)); });
  return libc && Hook(libc_, *libc);
}

// mimalloc replaces more of libc than seep exports, such as strdup.
bool FunctionHooks::HasCallsPastExports(const void* malloc) {
  const auto module = ModuleOf(malloc);
  if (!module) return false;
  const DynamicSection section(*module);
  return section.FindDefinition("mi_malloc") == malloc ||
         (section.FindDefinition("tc_malloc") == malloc && FirstModule(ImportsOwnNames));
}

void FunctionHooks::UnhookAll() {
  const LockGuard guard(lock_);
  if (!guard) return;
  for (HookedAllocator* allocator : {&program_, &library_, &libc_}) allocator->Unhook();
}

}  // namespace seep
