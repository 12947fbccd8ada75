#include "interpose/runtime/agent_host.h"

#include <dlfcn.h>

#include <atomic>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/core/agent_api.h"
#include "interpose/core/java_recorder.h"
#include "interpose/core/recorder.h"
#include "interpose/core/sample_stack.h"
#include "interpose/core/texts.h"
#include "interpose/core/thread_names.h"
#include "interpose/format/control.h"
#include "interpose/ledger/census.h"
#include "interpose/runtime/forced_collections.h"
#include "interpose/runtime/session.h"
#include "interpose/runtime/timeline.h"

namespace seep {

extern "C" [[gnu::visibility("default")]] const AgentApi seep_agent_api;

constinit const AgentApi seep_agent_api = {
    .version = AgentApi::kVersion,
    .walk_native = WalkNative,
    .read_stack = [](StackMemory& memory, uintptr_t address,
                     uintptr_t& word) { return memory.Read(address, word); },
    .intern = texts::Intern,
    .set_walker = SampleStack::SetManagedWalker,
    .set_interrupted_walker = SampleStack::SetInterruptedWalker,
    .set_regions = Census::SetRuntimeRegions,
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
    .add_text =
        [](format::TextKind kind, std::initializer_list<std::string_view> parts) {
          const ReentryGuard guard;
          if (recorder::Start()) texts::Intern(kind, parts);
        },
    .name_current_thread =
        [](std::string_view name) {
          const ReentryGuard guard;
          if (recorder::Start()) thread_names::SetCurrent(name);
        },
    .count_collection = timeline::CountCollection,
    .set_collection_reader = timeline::SetCollectionReader,
    .set_listener = session::SetListener,
    .wipe = arena::Wipe,
    .wanted_events =
        [] { return recorder::Stopped() ? format::EventSet{} : recorder::WantedEvents(); },
    .set_source = recorder::SetSource,
    .generation = books::Generation,
    .series_for = java_recorder::SeriesFor,
    .now = java_recorder::Now,
    .count_object = java_recorder::CountObject,
    .count_wait = java_recorder::CountWait,
    .may_force_collections = forced_collections::AreWanted,
    .take_turn_to_collect = forced_collections::TakeTurn,
    .begin_at_launch = session::BeginAtLaunch,
    .attach = [](const char* options) { return session::Attach(options); },
};

namespace {

constinit std::atomic<void*> looked_up_create{nullptr};

CreateProfiledJavaVm LoadAgent() {
  static constinit Path path;
  const ReentryGuard guard;
  PlacedModule self;
  if (!recorder::Start() || !modules::Find(reinterpret_cast<uintptr_t>(&LoadAgent), self)) {
    return nullptr;
  }
  const std::string_view own_path = modules::Get(self.id).path;
  path.Clear().Append(First(own_path, own_path.rfind('/') + 1)).Append(format::kAgentName);
  void* agent = dlopen(path.c_str(), RTLD_NOW);
  void* create = agent == nullptr ? nullptr : dlsym(agent, kCreateProfiledJavaVmSymbol);
  if (create == nullptr) {
    texts::Intern(format::TextKind::kWarning,
                  {"java_frames:Stacks have no Java frames, because the JVM agent did not load: ",
                   dlerror()});
  }
  return reinterpret_cast<CreateProfiledJavaVm>(create);
}

}  // namespace

// Also exported, for a program that is linked to libjvm.
[[gnu::visibility("default")]] int HookedCreateJavaVm(void* vm, void* env,
                                                      void* arguments) asm("JNI_CreateJavaVM");

int HookedCreateJavaVm(void* vm, void* env, void* arguments) {
  constexpr int kJniError = -1;
  void* real = looked_up_create;
  if (real == nullptr) real = FindFollowingDefinition("JNI_CreateJavaVM");
  if (real == nullptr) return kJniError;
  const auto create = reinterpret_cast<CreateJavaVm>(real);
  const CreateProfiledJavaVm create_profiled = LoadAgent();
  return create_profiled == nullptr ? create(vm, env, arguments)
                                    : create_profiled(seep_agent_api, create, vm, env, arguments);
}

void* WrapCreateJavaVm(void* real) {
  void* hooked = reinterpret_cast<void*>(&HookedCreateJavaVm);
  if (real == nullptr || real == hooked) return real;
  looked_up_create = real;
  return hooked;
}

}  // namespace seep
