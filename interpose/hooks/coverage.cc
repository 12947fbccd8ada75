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
#include "interpose/hooks/function_hooks.h"
#include "interpose/hooks/import_patching.h"
#include "interpose/hooks/loader_hooks.h"
#include "interpose/hooks/lock_hooks.h"
#include "interpose/hooks/process_hooks.h"
#include "interpose/hooks/system_hooks.h"
#include "interpose/session/current_session.h"
#include "interpose/session/lifecycle.h"
#include "interpose/session/listener.h"

namespace seep::coverage {
namespace {

using format::TextKind;

constexpr std::string_view kCannotSeeCalls = " linked in, and seep cannot see its calls, because ";

// It is apart from Coverage so that it takes no room in the library's file.
constinit FunctionHooks functions;

class Coverage final : public Listener {
 public:
  void Began(Session& session) override;
  void Poll(Caller caller) override {
    for (ImportPatcher* each : {&patcher, &lock_patcher})
      each->PatchNewModules(caller == Caller::kWorker);
  }
  void Stopped() override {
    functions.UnhookAll();
    patcher.Restore();
    lock_patcher.Restore();
  }
  void ChildAfterFork(bool) override {
    patcher.ResetAfterFork();
    lock_patcher.ResetAfterFork();
    functions.ResetAfterFork();
    ResetThreadHooksAfterFork();
  }

  ImportPatcher patcher;
  ImportPatcher lock_patcher;
  std::atomic<bool> has_deep_binding{false};
  bool hooks_functions_only = false;  // no call of the allocator goes through the exports
  bool has_withdrawn_exports = false;
  std::array<Redirection, kHookCount + 96> redirections{};
};
constinit Coverage coverage;

// The definition of malloc that the program's calls are bound to, unless that is seep's.
struct ForeignMalloc {
  void* (*allocate)(size_t) = nullptr;
  void (*release)(void*) = nullptr;
  std::string_view path;  // empty for the program
  bool is_known_allocator = false;
};

// Another interposer passes its calls on to the next definition, which is seep's. Its exports do
// not tell: heaptrack, for one, has mimalloc's.
bool ForwardsToHooks(const ForeignMalloc& foreign) {
  const Sampler saved = thread_sampler;
  thread_sampler.countdown = 0;
  void* block = foreign.allocate(1);
  const bool reached = thread_sampler.expiries != saved.expiries;
  if (foreign.release != nullptr) foreign.release(block);
  thread_sampler = saved;
  return reached;
}

bool IsKnownAllocator(const DynamicSection& module) {
  return IsLibc(module) || std::ranges::any_of(std::array{"mallctl", "tc_malloc", "mi_malloc"},
                                               [&](const char* mark) {
                                                 return module.FindDefinition(mark) != nullptr;
                                               });
}

bool IsKnownAllocator(const void* malloc) {
  bool is_known = false;
  ForEachModule([&](const dl_phdr_info& module) {
    is_known = ModuleContains(module, malloc) && IsKnownAllocator(DynamicSection(module));
    return is_known;
  });
  return is_known;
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
    foreign.is_known_allocator = IsKnownAllocator(section);
    return true;
  });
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

void BindForPatching() {
  BindToFirst([](const void* definition) {
    return IsSafeToForwardTo(definition, FindForeignDefinition("malloc"));
  });
}

void StartPatching(bool leaves_allocator) {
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

// Returns a known allocator that is linked into the program, but whose calls stay unseen.
const HookedAllocator* HookLinkedAllocator(AllocatorInfo& info) {
  const HookedAllocator* allocator = functions.ExamineProgram();
  if (allocator == nullptr) return nullptr;
  // Hooking may make the allocator start up, and map memory.
  info.linked = allocator->linked();
  bindings.linked_allocator = {allocator->text().start, allocator->text().end};
  if (!functions.HookProgram()) {
    info.linked = {};
    return allocator;
  }
  info.may_miss_blocks = allocator->has_unseen_functions();
  if (info.linked.is_malloc || info.linked.counters.HasAny()) info.path = allocator->name();
  return nullptr;
}

// This is for a library that is ahead of seep, as every one is after an attach.
void HookLibrary(const ForeignMalloc& foreign, Collector& collector) {
  BindForPatching();
  coverage.hooks_functions_only =
      functions.HookLibraryOf(reinterpret_cast<void*>(foreign.allocate));
  StartPatching(coverage.hooks_functions_only);
  if (coverage.hooks_functions_only) return;
  collector.process.allocator.may_miss_blocks = true;
  if (collector.process.began_late) {
    return collector.Warn(
        {"patched_imports:seep could not hook the allocator's own functions, as when the process "
         "may not change its code. It patched the program's imports, and misses calls made through "
         "stored function pointers."});
  }
  collector.Warn({"patched_imports:libseep.so was loaded after ",
                  lifecycle::IsPreloaded() ? BaseName(foreign.path) : "the program had started",
                  ", so it patched the program's imports. It can miss calls made through stored "
                  "function pointers. To avoid that, put libseep.so first in LD_PRELOAD."});
}

// A deeply bound library gets libc's malloc, whatever the program's is. An interposer between the
// exports and libc would make each call count twice.
void HookForDeepBinding(AllocatorInfo& info) {
  const bool is_direct =
      info.linked.is_malloc || coverage.hooks_functions_only || IsKnownAllocator(info.malloc);
  if (!is_direct || !functions.HookLibc()) info.may_miss_blocks = true;
}

void RouteAllocatorToHooks(const ForeignMalloc& foreign, Collector& collector) {
  AllocatorInfo& info = collector.process.allocator;
  const HookedAllocator* unseen = HookLinkedAllocator(info);
  const bool may_reach_hooks = lifecycle::IsPreloaded() || info.linked.is_malloc;
  if (foreign.allocate == nullptr || (may_reach_hooks && ForwardsToHooks(foreign))) {
    const void* malloc = bindings.definitions[static_cast<size_t>(Hook::kMalloc)];
    if (!lifecycle::IsPreloaded()) {
      BindForPatching();
      StartPatching(true);
      coverage.hooks_functions_only = true;
    } else if (FunctionHooks::HasCallsPastExports(malloc) && !functions.HookLibraryOf(malloc)) {
      info.may_miss_blocks = true;
    }
  } else if (foreign.is_known_allocator && !foreign.path.empty()) {
    HookLibrary(foreign, collector);
  } else if (!foreign.path.empty()) {
    return NoteBlindSpot(
        collector, {BaseName(foreign.path),
                    " is loaded ahead of libseep.so and takes all calls to malloc. Put libseep.so "
                    "first in LD_PRELOAD."});
  } else if (unseen == nullptr) {
    return NoteBlindSpot(
        collector,
        {"The program has its own allocator linked in, so its calls to malloc never reach seep. If "
         "that is jemalloc, tcmalloc or mimalloc, use a build with symbols, or install its debug "
         "file. Otherwise link it as a shared library, or build with the system's."});
  } else {
    return NoteBlindSpot(
        collector, {"The program has ", unseen->name(), kCannotSeeCalls, unseen->obstacle(), "."});
  }
  if (unseen != nullptr)
    collector.Warn({"linked_allocator:The program has ", unseen->name(), kCannotSeeCalls,
                    unseen->obstacle(), "."});
}

void RouteCallsToHooks(const ForeignMalloc& foreign, Collector& collector) {
  if (!collector.events.Wants(format::Event::kMemory)) {
    if (!lifecycle::IsPreloaded()) {
      BindForPatching();
      StartPatching(collector.output.IsAttached());
    } else if (!collector.process.began_late) {
      WithdrawAllocatorExports();
      coverage.has_withdrawn_exports = true;
    }
  } else if (FindForeignDefinition("__sanitizer_get_allocated_size") != nullptr) {
    NoteBlindSpot(
        collector,
        {"The program is built with a sanitizer such as AddressSanitizer (ASan), which replaces "
         "the allocator. Profile a build without -fsanitize."});
  } else {
    RouteAllocatorToHooks(foreign, collector);
  }
}

void Coverage::Began(Session& session) {
  ProcessInfo& process = session.collector.process;
  AllocatorInfo& info = process.allocator;
  const ForeignMalloc foreign = FindForeignMalloc();
  hooks_functions_only = false;
  RouteCallsToHooks(foreign, session.collector);
  bindings.early_allocator = {};
  if (session.collector.events.Wants(format::Event::kLock)) lock_patcher.Begin(BindLockHooks());

  process.entry_points = kEntryPointNames;
  if (info.path[0] == '\0') info.path = bindings.allocator;
  info.malloc = info.linked.is_malloc ? reinterpret_cast<void*>(foreign.allocate)
                                      : bindings.definitions[static_cast<size_t>(Hook::kMalloc)];
  info.is_in_program = foreign.allocate != nullptr && foreign.path.empty();
  if (has_deep_binding) HookForDeepBinding(info);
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
  const SessionRef session(SessionRef::kMemory);
  // Before seep's constructor, the recording has yet to begin.
  if (session && session->collector.process.allocator.malloc != nullptr)
    HookForDeepBinding(session->collector.process.allocator);
}

bool ExportsGetAllocatorCalls() { return !coverage.hooks_functions_only; }

}  // namespace seep::coverage

// Without this, AddressSanitizer refuses to start behind any preloaded library.
extern "C" [[gnu::visibility("default")]] const char* AsanOptions() asm("__asan_default_options");
const char* AsanOptions() { return "verify_asan_link_order=0"; }
