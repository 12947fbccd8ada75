#include "interpose/pool_hooks/pool_hooks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/lock.h"
#include "interpose/base/safe_point.h"
#include "interpose/pool_hooks/annotations.h"
#include "interpose/pool_hooks/hooked_pool.h"
#include "interpose/session/current_session.h"
#include "interpose/session/listener.h"

namespace seep::pool_hooks {
namespace {

// A destructor may have release() inlined.
#define SEEP_PMR_FUNCTIONS(type)                                                             \
  "std::pmr::" type "::do_allocate(pool,size) std::pmr::" type                               \
  "::do_deallocate(pool,block) std::pmr::" type "::release(pool) std::pmr::" type "::~" type \
  "(pool)"
constexpr std::array<std::string_view, 2> kPmrPools = {
    SEEP_PMR_FUNCTIONS("unsynchronized_pool_resource"),
    SEEP_PMR_FUNCTIONS("synchronized_pool_resource")};
#undef SEEP_PMR_FUNCTIONS

// Whoever has such a pool calls its constructor.
constexpr std::array<std::string_view, 2> kPmrConstructors = {
    "_ZNSt3pmr28unsynchronized_pool_resourceC", "_ZNSt3pmr26synchronized_pool_resourceC"};
constexpr std::string_view kInPmrLibrary = "_ZNSt3pmr19new_delete_resourceEv";

// These are apart from PoolHooks so that they take no room in the library's file.
constinit std::array<HookedPool, 2> pmr_pools;
// Each attach may name other functions, and the detours of an earlier one cannot be reused.
constinit std::array<HookedPool, 8> named_pools;

bool Imports(const dl_phdr_info& module, std::string_view prefix) {
  const DynamicSection section(module);
  return std::ranges::any_of(section.UnhashedSymbols(), [&](const ElfW(Sym) & symbol) {
    const char* name = section.NameOf(symbol);
    return name[0] == '_' && std::string_view(name).starts_with(prefix);
  });
}

bool HookAndAnnounce(HookedPool& pool, Collector& collector) {
  if (!pool.Hook()) return false;
  pool.ForEachEntry([&](std::string_view name) {
    collector.texts.Intern(format::TextKind::kEntryPoint, {name});
  });
  return true;
}

void HookNamedPool(Collector& collector) {
  const std::string_view description = collector.output.pool.view();
  auto* pool = std::ranges::find_if(named_pools, [&](const HookedPool& each) {
    return each.description().empty() || each.description() == description;
  });
  if (pool != named_pools.end() && pool->description().empty()) pool->Prepare(description);
  if (pool != named_pools.end() && HookAndAnnounce(*pool, collector)) return;
  collector.Warn({"unseen_pool:seep cannot see into the pool that --pool names, because ",
                  pool != named_pools.end() ? pool->obstacle()
                                            : "earlier attaches have named too many other pools",
                  "."});
}

class PoolHooks final : public Listener {
 public:
  void Began(Session& session) override {
    loads_seen_ = 0;
    if (!session.collector.events.Wants(format::Event::kMemory)) return;
    Update(session.collector);
    if (!session.collector.output.pool.view().empty()) HookNamedPool(session.collector);
  }

  // On a thread of the host, loading the decoder could clear an error that dlerror is to report.
  void Poll(Caller) override {
    if (!expects_modules) return;
    const fork_gate::Guard no_fork;
    if (const SessionRef session{SessionRef::kMemory}; session && no_fork)
      Update(session->collector, !IsOnHostThread());
  }

  void Stopped() override {
    const LockGuard guard(lock_);
    if (!guard) return;
    for (HookedPool& pool : pmr_pools) pool.Unhook();
    for (HookedPool& pool : named_pools) pool.Unhook();
    if (loads_seen_ == 0) return;
    const fork_gate::Guard no_fork(2 * kSecond);
    ForEachModule([](const dl_phdr_info& module) {
      SwitchPoolMacros(module, false);
      return false;
    });
  }

  void ChildAfterFork(bool) override { lock_.ResetAfterFork(); }

  // The lock is not waited for: its holder may need the loader's lock, which this thread may have.
  void Update(Collector& collector, bool may_load = true) {
    if (!lock_.TryAcquire()) return;
    LookAtModules();
    for (size_t kind = 0; may_load && kind < pmr_pools.size(); ++kind) {
      const void* library = wants_pmr_[kind] ? FindForeignDefinition(kInPmrLibrary) : nullptr;
      if (library == nullptr) continue;
      if (pmr_pools[kind].description().empty()) pmr_pools[kind].Prepare(kPmrPools[kind], library);
      if (!HookAndAnnounce(pmr_pools[kind], collector)) {
        collector.Warn({"unseen_pmr:seep cannot see into the pools of std::pmr, because ",
                        pmr_pools[kind].obstacle(), "."});
      }
      wants_pmr_[kind] = false;
    }
    lock_.Release();
  }

  std::atomic<bool> expects_modules{false};

 private:
  // The loader appends to its list, and counts all that it has ever added.
  void LookAtModules() {
    ForEachModule([this](const dl_phdr_info& first) {
      if (first.dlpi_adds == loads_seen_ || !IsAtSafePoint()) return true;
      size_t count = 0;
      ForEachModule([&count](const dl_phdr_info&) { return ++count == 0; });
      const uint64_t fresh = first.dlpi_adds - std::exchange(loads_seen_, first.dlpi_adds);
      const bool has_pmr = FindForeignDefinition(kInPmrLibrary) != nullptr;
      ForEachModule([&](const dl_phdr_info& module) {
        if (count-- > fresh || ModuleContains(module, this)) return false;
        SwitchPoolMacros(module, true);
        for (size_t kind = 0; has_pmr && kind < pmr_pools.size(); ++kind)
          wants_pmr_[kind] = wants_pmr_[kind] || Imports(module, kPmrConstructors[kind]);
        return false;
      });
      return true;
    });
  }

  Lock lock_;
  uint64_t loads_seen_ = 0;
  std::array<bool, 2> wants_pmr_{};
};
constinit PoolHooks hooks;

}  // namespace

void Install() { hooks.Register(); }

void ExpectNewModules() { hooks.expects_modules = true; }

void HookNewModules() {
  if (!hooks.expects_modules) return;
  if (const SessionRef session{SessionRef::kMemory}) hooks.Update(session->collector);
}

}  // namespace seep::pool_hooks
