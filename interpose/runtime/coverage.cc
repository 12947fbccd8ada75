#include "interpose/runtime/coverage.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fixed_string.h"
#include "interpose/core/recorder.h"
#include "interpose/core/sampler.h"
#include "interpose/core/texts.h"
#include "interpose/hooks/exports.h"
#include "interpose/hooks/forwarding.h"
#include "interpose/hooks/import_patching.h"
#include "interpose/hooks/system_hooks.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/loader_hooks.h"
#include "interpose/runtime/process_hooks.h"

namespace seep::coverage {
namespace {

using format::TextKind;

constinit std::array<Redirection, kHookCount + 48> redirections{};
constinit ImportPatcher patcher;
constinit std::atomic<bool> has_deep_binding{false};
constinit bool program_defines_malloc = false;
constinit bool has_stepped_aside = false;

// The definition of malloc that the program's calls are bound to, unless that is seep's.
struct Rival {
  void* (*allocate)(size_t) = nullptr;
  void (*release)(void*) = nullptr;
  std::string_view path;  // empty for the program
  bool is_known_allocator = false;
};

Rival FindRival() {
  Rival rival;
  ForEachModule([&rival](const dl_phdr_info& module) {
    if (ModuleContains(module, &patcher)) return !has_stepped_aside;
    const DynamicSection section(module);
    void* allocate = section.FindDefinition("malloc");
    if (allocate == nullptr) return false;
    rival = {reinterpret_cast<void* (*)(size_t)>(allocate),
             reinterpret_cast<void (*)(void*)>(section.FindDefinition("free")), module.dlpi_name};
    for (const char* mark : {"gnu_get_libc_version", "mallctl", "tc_malloc", "mi_malloc"}) {
      rival.is_known_allocator |= section.FindDefinition(mark) != nullptr;
    }
    return true;
  });
  return rival;
}

// Another interposer passes its calls on to the next definition, which is seep's.
bool ForwardsToHooks(const Rival& rival) {
  const Sampler saved = thread_sampler;
  thread_sampler.countdown = 0;
  void* block = rival.allocate(1);
  const bool reached = thread_sampler.expiries != saved.expiries;
  if (rival.release != nullptr) rival.release(block);
  thread_sampler = saved;
  return reached;
}

template <typename Visit>
void ForEachOtherHook(Visit visit) {
  ForEachSystemHook(visit);
  for (const auto hooks : {LoaderHooks(), ProcessHooks()}) std::ranges::for_each(hooks, visit);
}

// What only a library that was opened for itself defines is not what the others are bound to, and
// may be unloaded.
bool IsGlobal(const HookInfo& hook) {
  if (IsPreloaded() || dlsym(dlopen(nullptr, RTLD_LAZY), hook.symbol) != nullptr) return true;
  dlerror();
  return false;
}

void StartPatching() {
  BindToFirst();
  size_t count = 0;
  for (; count < kHookCount; ++count) {
    const HookInfo hook = Describe(static_cast<Hook>(count));
    const bool shadowed = IsOperator(static_cast<Hook>(count)) && bindings.operators_shadowed;
    void* definition = bindings.definitions[count];
    const bool is_patched = definition != nullptr && !shadowed && IsGlobal(hook) &&
                            !(identity.is_attached && recorder::IgnoresMemory());
    redirections[count] = {hook.symbol, is_patched ? definition : nullptr, hook.address};
  }
  ForEachOtherHook([&count](const SystemHook& hook) {
    hook.real->BindToFirst();
    redirections[count++] = {hook.real->symbol(), hook.real->address(), hook.address};
  });
  patcher.Begin(std::span(redirections).first(count));
}

void NoteBlindSpot(std::initializer_list<std::string_view> sentence) {
  texts::Intern(TextKind::kBlindSpot, sentence);
  recorder::SetWanted(format::Event::kMemory, false);
}

}  // namespace

bool IsPreloaded() {
  bool preloaded = false;
  ForEachModule([&preloaded](const dl_phdr_info& module) {
    preloaded = ModuleContains(module, &patcher);
    return preloaded || DynamicSection(module).FindDefinition("gnu_get_libc_version") != nullptr;
  });
  return preloaded;
}

void FindRealFunctions() {
  ForEachOtherHook([](const SystemHook& hook) { hook.real->address(); });
}

void Establish() {
  const Rival rival = FindRival();
  program_defines_malloc = rival.allocate != nullptr && rival.path.empty();

  if (recorder::IgnoresMemory()) {
    if (!IsPreloaded()) {
      StartPatching();
    } else if (!identity.began_late) {
      WithdrawAllocatorExports();
      has_stepped_aside = true;
    }
  } else if (FindForeignDefinition("__sanitizer_get_allocated_size") != nullptr) {
    NoteBlindSpot(
        {"The program is built with a sanitizer such as AddressSanitizer (ASan), which replaces "
         "the allocator. Profile a build without -fsanitize."});
  } else if (rival.is_known_allocator && !rival.path.empty()) {
    StartPatching();
    if (identity.began_late) return;
    texts::Intern(TextKind::kWarning,
                  {"patched_imports:libseep.so was loaded after ",
                   IsPreloaded() ? BaseName(rival.path) : "the program had started",
                   ", so it patched the program's imports. It can miss calls made through stored "
                   "function pointers. To avoid that, put libseep.so first in LD_PRELOAD."});
  } else if (rival.allocate != nullptr && (rival.is_known_allocator || !ForwardsToHooks(rival))) {
    if (rival.path.empty()) {
      NoteBlindSpot(
          {"The program has its own allocator linked in, so its calls to malloc never reach seep. "
           "Link the allocator as a shared library, or build with the system's."});
    } else {
      NoteBlindSpot({BaseName(rival.path),
                     " is loaded ahead of libseep.so and takes all calls to malloc. Put libseep.so "
                     "first in LD_PRELOAD."});
    }
  }
}

bool ProgramDefinesMalloc() { return program_defines_malloc; }

void NoteDeepBinding() { has_deep_binding = true; }

bool MayMissBlocks() { return patcher.is_active() || has_deep_binding; }

void Extend(Caller caller) { patcher.Extend(caller == Caller::kHousekeeper); }

void Withdraw() { patcher.Restore(); }

void ResetAfterFork() { patcher.ResetAfterFork(); }

}  // namespace seep::coverage

// Without this, AddressSanitizer refuses to start behind any preloaded library.
extern "C" [[gnu::visibility("default")]] const char* AsanOptions() asm("__asan_default_options");
const char* AsanOptions() { return "verify_asan_link_order=0"; }
