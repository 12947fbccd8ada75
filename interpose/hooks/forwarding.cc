#include "interpose/hooks/forwarding.h"

#include <atomic>
#include <cstring>
#include <string_view>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/system.h"
#include "interpose/hooks/platform/zeroed_blocks.h"
#include "interpose/hooks/substitutes.h"

namespace seep {
namespace {

constinit std::atomic<bool> bound{false};

void SetNext(Hook hook, void* function) {
  static_assert(sizeof next == kHookCount * sizeof function);
  __atomic_store_n(reinterpret_cast<void**>(&next) + static_cast<size_t>(hook), function,
                   __ATOMIC_RELEASE);
}

// Binds an operator that nothing defined at the start. Its caller has brought a C++ runtime along.
void BindLate(Hook hook) {
  void* definition = FindForeignDefinition(Describe(hook).symbol);
  SetNext(hook, definition != nullptr ? definition : SubstituteFor(hook));
}

#define SEEP_FIRST_CALL(Name, symbol, label, Result, parameters, arguments, ...) \
  Result FirstCallOf##Name parameters {                                          \
    BindToFollowing();                                                           \
    if (next.Name == FirstCallOf##Name) BindLate(Hook::k##Name);                 \
    return next.Name arguments;                                                  \
  }
SEEP_HOOKS(SEEP_FIRST_CALL)
#undef SEEP_FIRST_CALL

bool IsCxxRuntime(std::string_view path) {
  return BaseName(path).starts_with("libstdc++") || BaseName(path).starts_with("libc++");
}

Bindings::Extent CodeOf(const dl_phdr_info& module) {
  Bindings::Extent code;
  for (const ElfW(Phdr) & segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
    if (code.start == 0) code.start = module.dlpi_addr + segment.p_vaddr;
    code.end = module.dlpi_addr + segment.p_vaddr + segment.p_memsz;
  }
  return code;
}

void NoteIfAllocator(const dl_phdr_info& module, const DynamicSection& section, Bindings& found) {
  if (ModuleContains(module, &next) || section.FindDefinition("malloc") == nullptr ||
      IsLibc(section))
    return;
  if (module.dlpi_name[0] == '\0') {
    if (!bound) found.early_allocator = CodeOf(module);
    return;
  }
  auto* const unused = std::ranges::find(found.allocator_code, 0, &Bindings::Extent::end);
  if (unused != found.allocator_code.end()) *unused = CodeOf(module);
}

// `is_last_skipped` picks the module after which definitions count.
template <typename Predicate>
void Bind(Predicate is_last_skipped, bool (*accepts)(const void* definition)) {
  Bindings found{.linked_allocator = bindings.linked_allocator};
  bool skipping = true;
  bool operators_replaced = false;
  bool is_libc = false;
  ForEachModule([&](const dl_phdr_info& module) {
    const DynamicSection section(module);
    NoteIfAllocator(module, section, found);
    if (BaseName(module.dlpi_name).starts_with("libpthread")) found.thread_library = CodeOf(module);
    for (size_t index = 0; index < kHookCount && !ModuleContains(module, &next); ++index) {
      const auto hook = static_cast<Hook>(index);
      if (found.definitions[index] != nullptr) continue;
      void* definition = section.FindDefinition(Describe(hook).symbol);
      if (definition == nullptr) continue;
      found.operators_shadowed |= (IsOperator(hook) || hook == Hook::kMalloc) && skipping;
      operators_replaced |=
          found.operators_shadowed || (IsOperator(hook) && !IsCxxRuntime(module.dlpi_name));
      if (skipping || !accepts(definition)) continue;
      found.definitions[index] = definition;
      if (hook != Hook::kMalloc) continue;
      found.allocator = module.dlpi_name;
      is_libc = IsLibc(section);
    }
    skipping = skipping && !is_last_skipped(module);
    return false;
  });

  bindings = found;
  for (size_t index = 0; index < kHookCount; ++index) {
    const auto hook = static_cast<Hook>(index);
    void* target = found.definitions[index];
    // The runtime's own operators only call malloc and free, through the hooks a second time.
    if (IsOperator(hook) ? !operators_replaced : target == nullptr) target = SubstituteFor(hook);
    if (hook == Hook::kCalloc)
      target = CheapestCalloc(target, is_libc && !found.operators_shadowed);
    if (target != nullptr) SetNext(hook, target);
  }
  bound.store(true, std::memory_order_release);
}

}  // namespace

#define SEEP_INITIAL(Name, ...) FirstCallOf##Name,
constinit NextFunctions next = {SEEP_HOOKS(SEEP_INITIAL)};
#undef SEEP_INITIAL

constinit Bindings bindings;

void BindToFollowing() {
  if (bound.load(std::memory_order_acquire)) return;
  Bind([](const dl_phdr_info& module) { return ModuleContains(module, &next); },
       [](const void*) { return true; });
}

void ForwardInstead(Hook hook, void* function) {
  const auto index = static_cast<size_t>(hook);
  if (Load<void*>(reinterpret_cast<uintptr_t>(&next) + index * sizeof function) ==
      bindings.definitions[index])
    SetNext(hook, function);
}

void BindToFirst(bool (*accepts)(const void* definition)) {
  Bind([](const dl_phdr_info&) { return true; }, accepts);
}

}  // namespace seep
