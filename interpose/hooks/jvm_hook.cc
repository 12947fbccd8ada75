#include "interpose/hooks/jvm_hook.h"

#include <dlfcn.h>

#include <atomic>

#include "interpose/base/dynamic_section.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/platform/libc.h"
#include "interpose/format/control.h"
#include "interpose/session/agent_host.h"
#include "interpose/session/current_session.h"

namespace seep {
namespace {

constinit std::atomic<void*> looked_up_create{nullptr};

[[gnu::noinline]] CreateProfiledJavaVm LoadAgent() {
  const SessionRef session;
  if (!session) return nullptr;
  Path path = modules::PathBesideOwn(IsMusl() && kHasStaticTls ? format::kMuslFolder : "");
  if (path.view().empty()) return nullptr;
  path.Append(format::kAgentName);
  void* agent = dlopen(path.c_str(), RTLD_NOW);
  void* create = agent == nullptr ? nullptr : dlsym(agent, kCreateProfiledJavaVmSymbol);
  if (create == nullptr) {
    session->collector.Warn(
        {"java_frames:Stacks have no Java frames, because the JVM agent did not load: ",
         dlerror()});
  }
  return reinterpret_cast<CreateProfiledJavaVm>(create);
}

}  // namespace

// It is also exported, for a program that is linked to libjvm.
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
