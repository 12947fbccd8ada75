// The two ways in: from libseep.so, around JNI_CreateJavaVM, and from the JVM's -agentpath.
#include <dlfcn.h>
#include <jvmti.h>

#include <atomic>

#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"
#include "interpose/core/agent_api.h"
#include "jvm/agent/frame_walker.h"
#include "jvm/agent/vm_events.h"

namespace seep::jvm {
namespace {

constinit std::atomic<bool> started{false};

const char* PathOfModuleAt(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : "";
}

// Needs no JVM yet, so that the Java code of its start-up has its frames too.
void StartStacks(const AgentApi& api, const void* address_in_libjvm) {
  api.hide_module_at(&started);
  void* libjvm = dlopen(PathOfModuleAt(address_in_libjvm), RTLD_LAZY | RTLD_NOLOAD);
  const auto layout = libjvm == nullptr ? std::nullopt : ReadVmLayout(VmStructs(libjvm));
  if (layout) {
    StartFrameWalker(api, *layout);
  } else {
    api.add_text(format::TextKind::kWarning,
                 {"Stacks have no Java frames, because this JVM's layout is not known."});
  }
}

const AgentApi* FindOrLoadRecorder() {
  void* api = dlsym(RTLD_DEFAULT, kAgentApiSymbol);
  if (api != nullptr) return static_cast<const AgentApi*>(api);

  static constinit Path path;
  const std::string_view own_path = PathOfModuleAt(&started);
  path.Append(First(own_path, own_path.rfind('/') + 1)).Append("libseep.so");
  void* recorder = dlopen(path.c_str(), RTLD_NOW);
  if (recorder == nullptr) Complain({"not recording: ", dlerror()});
  return recorder == nullptr ? nullptr
                             : static_cast<const AgentApi*>(dlsym(recorder, kAgentApiSymbol));
}

bool ShouldStart(const AgentApi& api) {
  if (api.version == AgentApi::kVersion) return !started.exchange(true);
  Complain({"no Java frames: libseep.so and libseep_jvm.so are from different releases"});
  return false;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int seep_create_profiled_java_vm(const AgentApi& api,
                                                                           CreateJavaVm create,
                                                                           void* vm, void* env,
                                                                           void* arguments) {
  if (!ShouldStart(api)) return create(vm, env, arguments);
  StartStacks(api, reinterpret_cast<const void*>(create));
  const int result = create(vm, env, arguments);
  if (result == JNI_OK) StartVmEvents(api, *static_cast<JavaVM**>(vm));
  return result;
}

}  // namespace seep::jvm

// Always succeeds, since a failure would stop the JVM.
extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void*) {
  using namespace seep;
  if (options != nullptr && options[0] != '\0') {
    Complain({"ignoring \"", options, "\": the agent takes its settings from SEEP_* variables"});
  }
  const AgentApi* api = jvm::FindOrLoadRecorder();
  if (api != nullptr && jvm::ShouldStart(*api)) {
    jvm::StartStacks(*api, vm->functions);
    jvm::StartVmEvents(*api, vm);
  }
  return JNI_OK;
}
