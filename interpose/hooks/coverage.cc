#include "interpose/hooks/coverage.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/platform/libc.h"
#include "interpose/collect/sampler.h"
#include "interpose/hooks/exports.h"
#include "interpose/hooks/forwarding.h"
#include "interpose/hooks/import_patching.h"
#include "interpose/hooks/loader_hooks.h"
#include "interpose/hooks/process_hooks.h"
#include "interpose/hooks/system_hooks.h"
#include "interpose/session/current_session.h"
#include "interpose/session/lifecycle.h"
#include "interpose/session/listener.h"

namespace seep::coverage {
namespace {

using format::TextKind;

class Coverage final : public Listener {
 public:
  void Began(Session& session) override;
  void Poll(Caller caller) override { patcher.PatchNewModules(caller == Caller::kWorker); }
  void Stopped() override { patcher.Restore(); }
  void ChildAfterFork(bool) override {
    patcher.ResetAfterFork();
    ResetThreadHooksAfterFork();
  }

  ImportPatcher patcher;
  std::atomic<bool> has_deep_binding{false};
  bool has_withdrawn_exports = false;
  std::array<Redirection, kHookCount + 64> redirections{};
};
constinit Coverage coverage;

// The definition of malloc that the program's calls are bound to, unless that is seep's.
struct ForeignMalloc {
  void* (*allocate)(size_t) = nullptr;
  void (*release)(void*) = nullptr;
  std::string_view path;  // empty for the program
  bool is_known_allocator = false;
  bool forwards_to_hooks = false;
};

// Another interposer passes its calls on to the next definition, which is seep's.
bool ForwardsToHooks(const ForeignMalloc& foreign) {
  const Sampler saved = thread_sampler;
  thread_sampler.countdown = 0;
  void* block = foreign.allocate(1);
  const bool reached = thread_sampler.expiries != saved.expiries;
  if (foreign.release != nullptr) foreign.release(block);
  thread_sampler = saved;
  return reached;
}

ForeignMalloc FindForeignMalloc() {
  ForeignMalloc foreign;
  ForEachModule([&foreign](const dl_phdr_info& module) {
    if (ModuleContains(module, &coverage)) return !coverage.has_withdrawn_exports;
    const DynamicSection section(module);
    void* allocate = section.FindDefinition("malloc");
    if (allocate == nullptr) return false;
    foreign = {reinterpret_cast<void* (*)(size_t)>(allocate),
               reinterpret_cast<void (*)(void*)>(section.FindDefinition("free")), module.dlpi_name};
    foreign.is_known_allocator = IsLibc(section);
    for (const char* mark : {"mallctl", "tc_malloc", "mi_malloc"}) {
      foreign.is_known_allocator |= section.FindDefinition(mark) != nullptr;
    }
    return true;
  });
  // Its exports do not tell: heaptrack, for one, has mimalloc's.
  foreign.forwards_to_hooks =
      lifecycle::IsPreloaded() && foreign.allocate != nullptr && ForwardsToHooks(foreign);
  return foreign;
}

template <typename Visit>
void ForEachOtherHook(Visit visit) {
  ForEachSystemHook(visit);
  for (const auto hooks : {LoaderHooks(), ProcessHooks(), WaitHooks()})
    std::ranges::for_each(hooks, visit);
}

// Returns false for a function that only a library opened with RTLD_LOCAL defines. The other
// modules are not bound to that one, and it may be unloaded.
bool IsGlobal(const HookInfo& hook) {
  if (lifecycle::IsPreloaded() || dlsym(dlopen(nullptr, RTLD_LAZY), hook.symbol) != nullptr)
    return true;
  dlerror();
  return false;
}

// Returns whether a hook may forward to this definition. One between the allocator and a preloaded
// seep is another interposer's, and would call the hook again.
bool IsSafeToForwardTo(const void* definition, const void* malloc) {
  bool is_safe = true;
  ForEachModule([&](const dl_phdr_info& module) {
    if (!ModuleContains(module, definition)) return ModuleContains(module, &coverage);
    is_safe = !lifecycle::IsPreloaded() || ModuleContains(module, malloc);
    return true;
  });
  return is_safe;
}

void StartPatching(const Collector& collector) {
  BindToFirst([](const void* definition) {
    return IsSafeToForwardTo(definition, FindForeignDefinition("malloc"));
  });
  const bool leaves_allocator =
      collector.output.IsAttached() && !collector.events.Wants(format::Event::kMemory);
  size_t count = 0;
  for (; count < kHookCount; ++count) {
    const HookInfo hook = Describe(static_cast<Hook>(count));
    const bool shadowed = IsOperator(static_cast<Hook>(count)) && bindings.operators_shadowed;
    void* definition = bindings.definitions[count];
    const bool is_patched =
        definition != nullptr && !shadowed && IsGlobal(hook) && !leaves_allocator;
    coverage.redirections[count] = {hook.symbol, is_patched ? definition : nullptr, hook.address};
  }
  ForEachOtherHook([&count](const SystemHook& hook) {
    const bool is_patched =
        IsSafeToForwardTo(FindForeignDefinition(hook.real->symbol()),
                          bindings.definitions[static_cast<size_t>(Hook::kMalloc)]);
    if (is_patched) hook.real->BindToFirst();
    coverage.redirections[count++] = {hook.real->symbol(),
                                      is_patched ? hook.real->address() : nullptr, hook.address};
  });
  coverage.patcher.Begin(std::span(coverage.redirections).first(count));
}

void NoteBlindSpot(Collector& collector, std::initializer_list<std::string_view> sentence) {
  collector.texts.Intern(TextKind::kBlindSpot, sentence);
  collector.events.SetWanted(format::Event::kMemory, false);
}

void RouteCallsToHooks(const ForeignMalloc& foreign, Collector& collector) {
  if (!collector.events.Wants(format::Event::kMemory)) {
    if (!lifecycle::IsPreloaded()) {
      StartPatching(collector);
    } else if (!collector.process.began_late) {
      WithdrawAllocatorExports();
      coverage.has_withdrawn_exports = true;
    }
  } else if (FindForeignDefinition("__sanitizer_get_allocated_size") != nullptr) {
    NoteBlindSpot(
        collector,
        {"The program is built with a sanitizer such as AddressSanitizer (ASan), which replaces "
         "the allocator. Profile a build without -fsanitize."});
  } else if (foreign.allocate == nullptr || foreign.forwards_to_hooks) {
    return;
  } else if (foreign.is_known_allocator && !foreign.path.empty()) {
    StartPatching(collector);
    if (collector.process.began_late) return;
    collector.Warn({"patched_imports:libseep.so was loaded after ",
                    lifecycle::IsPreloaded() ? BaseName(foreign.path) : "the program had started",
                    ", so it patched the program's imports. It can miss calls made through stored "
                    "function pointers. To avoid that, put libseep.so first in LD_PRELOAD."});
  } else if (foreign.path.empty()) {
    NoteBlindSpot(
        collector,
        {"The program has its own allocator linked in, so its calls to malloc never reach seep. "
         "Link the allocator as a shared library, or build with the system's."});
  } else {
    NoteBlindSpot(collector,
                  {BaseName(foreign.path),
                   " is loaded ahead of libseep.so and takes all calls to malloc. Put libseep.so "
                   "first in LD_PRELOAD."});
  }
}

void Coverage::Began(Session& session) {
  const ForeignMalloc foreign = FindForeignMalloc();
  RouteCallsToHooks(foreign, session.collector);

  ProcessInfo& process = session.collector.process;
  process.entry_points = kEntryPointNames;
  process.allocator.path = bindings.allocator;
  process.allocator.malloc = bindings.definitions[static_cast<size_t>(Hook::kMalloc)];
  process.allocator.is_in_program = foreign.allocate != nullptr && foreign.path.empty();
  process.allocator.may_miss_blocks = patcher.is_active() || has_deep_binding;
}

}  // namespace

bool IsAheadOfLibc() {
  bool is_ahead = false;
  ForEachModule([&is_ahead](const dl_phdr_info& module) {
    is_ahead = ModuleContains(module, &coverage);
    return is_ahead || IsLibc(DynamicSection(module));
  });
  return is_ahead;
}

void Install() {
  ForEachOtherHook([](const SystemHook& hook) { hook.real->address(); });
  coverage.Register();
}

void PatchNewModules() { coverage.Poll(Listener::Caller::kHost); }

void NoteDeepBinding() {
  coverage.has_deep_binding = true;
  if (const SessionRef session{SessionRef::kAny})
    session->collector.process.allocator.may_miss_blocks = true;
}

}  // namespace seep::coverage

// Without this, AddressSanitizer refuses to start behind any preloaded library.
extern "C" [[gnu::visibility("default")]] const char* AsanOptions() asm("__asan_default_options");
const char* AsanOptions() { return "verify_asan_link_order=0"; }
