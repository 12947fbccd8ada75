#include "interpose/session/agent_host.h"

#include <pthread.h>

#include "interpose/base/arena.h"
#include "interpose/base/signal_block.h"
#include "interpose/collect/runtime_agent.h"
#include "interpose/session/current_session.h"
#include "interpose/session/lifecycle.h"
#include "interpose/session/listener.h"
#include "interpose/session/pool_calls.h"

namespace seep {
namespace {

class AgentListener final : public Listener {
 public:
  void Began(Session&) override { runtime_agent.on_recording.load()(true); }
  void Released() override { runtime_agent.on_recording.load()(false); }
};
constinit AgentListener listener;

// Returns use(session) if a recording is on, and otherwise 0, false or nothing.
template <typename Use>
auto WithSession(Use use) {
  const SessionRef session;
  return session ? use(*session) : decltype(use(*session))();
}

// The same, but only in the recording that the agent knows.
template <typename Use>
auto WithJava(uint32_t generation, Use use) {
  return WithSession([&](Session& session) {
    return session.collector.generation == generation ? use(session.java)
                                                      : decltype(use(session.java))();
  });
}

bool StartThread(void* (*routine)(void*)) {
  const ReentryGuard guard;
  const SignalBlock signals;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, routine, nullptr);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

constexpr AgentApi kApi = {
    .version = AgentApi::kVersion,
    .copy_readable = CopyReadable,
    .walk_native = WalkNative,
    .read_stack = [](StackMemory& memory, uintptr_t address,
                     uintptr_t& word) { return memory.Read(address, word); },
    .intern =
        [](format::TextKind kind, std::initializer_list<std::string_view> parts) {
          return WithSession(
              [&](Session& session) { return session.collector.texts.Intern(kind, parts); });
        },

    .set_walker = [](ManagedWalker walker) { runtime_agent.walker = walker; },
    .set_interrupted_walker =
        [](InterruptedWalker walker) { runtime_agent.interrupted_walker = walker; },
    .set_copy_walker = [](CopyWalker walker) { runtime_agent.copy_walker = walker; },
    .set_name_listener =
        [](void (*on_short_name)()) { runtime_agent.on_short_name = on_short_name; },
    .set_regions = [](ListRegions list) { runtime_agent.list_regions = list; },
    .set_collection_reader = [](Collections (*read)()) { runtime_agent.read_collections = read; },
    .set_listener =
        [](void (*on_recording)(bool)) {
          runtime_agent.on_recording = on_recording;
          listener.Register();
        },

    .module_at =
        [](const void* address) {
          const ReentryGuard guard;
          PlacedModule module;
          return modules::Find(reinterpret_cast<uintptr_t>(address), module) ? module.id : 0;
        },
    .hide_module_at =
        [](const void* address) {
          const ReentryGuard guard;
          HideModuleAt(address);
        },
    .name_current_thread =
        [](std::string_view name) {
          WithSession([&](Session& session) { session.collector.thread_names.SetCurrent(name); });
        },
    .name_thread =
        [](int thread, std::string_view name) {
          WithSession([&](Session& session) { session.collector.thread_names.Set(thread, name); });
        },
    .count_collection =
        [](bool is_full) {
          WithSession([&](Session& session) { session.java.CountCollection(is_full); });
        },
    .wipe = arena::Wipe,

    .now = clock::Now,
    .wanted_events =
        [] {
          return WithSession([](Session& session) { return session.collector.events.wanted(); });
        },
    .set_provided =
        [](format::Event event, bool is_provided) {
          const uint32_t bit = format::EventSet::Of(event).bits;
          is_provided ? runtime_agent.provided_events |= bit
                      : runtime_agent.provided_events &= ~bit;
        },

    .generation =
        [] { return WithSession([](Session& session) { return session.collector.generation; }); },
    .series_for =
        [](uint32_t generation, format::Resource resource, std::string_view type) {
          return WithJava(generation,
                          [&](JavaSource& java) { return java.SeriesFor(resource, type); });
        },
    .birth_time =
        [] { return WithSession([](Session& session) { return session.collector.BirthTime(); }); },
    .count_object =
        [](uint32_t generation, const SampledObject& object, bool is_new) {
          WithJava(generation, [&](JavaSource& java) { java.CountObject(object, is_new); });
        },
    .count_event =
        [](uint32_t generation, uint32_t series, uint64_t amount) {
          WithJava(generation, [&](JavaSource& java) { java.CountEvent(series, amount); });
        },
    .set_lock_waits =
        [](uint32_t generation, std::span<const LockWait> waits) {
          WithSession([&](Session& session) {
            if (session.collector.generation == generation) session.locks.SetManagedWaits(waits);
          });
        },
    .may_force_collections =
        [] {
          return WithSession(
              [](Session& session) { return session.collector.output.forces_collections; });
        },
    .is_collection_due =
        [] { return WithSession([](Session& session) { return session.java.IsCollectionDue(); }); },

    .draw_pooled = pool_calls::Draw,
    .record_pooled = pool_calls::Record,
    .take_pooled = pool_calls::Take,
    .return_pooled = pool_calls::Return,
    .reset_pool = pool_calls::Reset,
    .abandon_pooled =
        [](uintptr_t address) {
          WithSession([&](Session& session) { session.pools.Abandon(address); });
        },
    .start_thread = StartThread,

    .begin_at_launch = [](const char* options) { return lifecycle::BeginAtLaunch(options); },
    .attach = [](const char* options) { return lifecycle::Attach(options); },
};

}  // namespace
}  // namespace seep

constinit const seep::AgentApi seep_agent_api = seep::kApi;
