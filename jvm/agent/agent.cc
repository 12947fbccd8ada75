// The agent's entry points. It is started by libseep.so around JNI_CreateJavaVM, by the JVM's
// -agentpath, or by an attach.
#include <dlfcn.h>
#include <jvmti.h>

#include <atomic>
#include <cerrno>

#include "interpose/base/environment.h"
#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"
#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "jvm/agent/agent_options.h"
#include "jvm/agent/helper.h"
#include "jvm/agent/java_events.h"
#include "jvm/agent/park_hook.h"
#include "jvm/agent/self_check.h"
#include "jvm/agent/service_thread.h"
#include "jvm/agent/vm_events.h"
#include "jvm/stacks/fallback_walker.h"
#include "jvm/stacks/frame_walker.h"
#include "jvm/stacks/method_names.h"
#include "jvm/vm/collection_counts.h"
#include "jvm/vm/recorder.h"
#include "jvm/vm/stack_chunks.h"
#include "jvm/vm/virtual_threads.h"
#include "jvm/vm/vm_flags.h"
#include "jvm/vm/vm_regions.h"

namespace seep::jvm {
namespace {

constexpr std::string_view kFallbackVariable = "SEEP_JVM_FALLBACK";

constinit std::atomic<bool> started{false};

const char* PathOfModuleAt(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 ? info.dli_fname : "";
}

constinit uintptr_t release_address = 0;
constinit bool has_walker = false;
constinit bool has_counts = false;
constinit bool is_hotspot = false;
constinit bool takes_no_agent = false;
constinit void* jvm_library = nullptr;
// The layout of a JVM that is newer than those that are known, until it has had its self-check.
constinit std::optional<VmLayout> unchecked_layout;

// Wall-clock time and the counters are sampled at any instruction too.
bool SamplesAnywhere(format::EventSet events) {
  return events.Any(&format::EventInfo::has_frequency);
}

void WarnOfNoFrames() {
  recorder->intern(format::TextKind::kWarning,
                   {"java_frames:This JVM's layout is not known to seep, so stacks have no Java "
                    "frames. Start the JVM with seep run to get them from AsyncGetCallTrace."});
}

// Returns false if there was a layout to check, and it has failed.
bool CheckLayout(JNIEnv* jni) {
  const std::optional<VmLayout> layout = std::exchange(unchecked_layout, std::nullopt);
  if (!layout) return true;
  has_walker = PassesSelfCheck(JavaCalls(jni), *layout);
  if (has_walker) StartFrameWalker(*layout);
  return has_walker;
}

void StartFallback(JavaVM* vm, std::string_view reason) {
  has_walker = jvm_library != nullptr && StartFallbackWalker(vm, jvm_library);
  recorder->intern(
      format::TextKind::kWarning,
      {"java_frames:", reason,
       has_walker ? ", so Java frames come from the fallback, AsyncGetCallTrace. Some stacks "
                    "lack them, and the line of the innermost compiled frame may be off."
                  : ", and it offers no fallback, so stacks have no Java frames."});
}

void CheckLayoutAtLaunch(JNIEnv* jni) {
  JavaVM* vm = nullptr;
  if (!CheckLayout(jni) && jni->GetJavaVM(&vm) == JNI_OK)
    StartFallback(vm, "This JVM is newer than seep, and its layout has failed the self-check");
}

void PrepareAttachedJvm(JNIEnv* jni) {
  if (!CheckLayout(jni)) WarnOfNoFrames();
  LearnStackChunks(JavaCalls(jni));
}

void OnRecording(bool begins) {
  service_thread::OnRecording(begins);
  if (!begins) {
    EndJavaEvents();
    RestoreFlags();
    return method_names.Clear();
  }
  ExplainJavaEvents();
  if (SamplesAnywhere(recorder->wanted_events()) && !RecordAllPositions() &&
      recorder->wanted_events().Any(&format::EventInfo::is_periodic)) {
    recorder->intern(
        format::TextKind::kWarning,
        {"java_lines:In Java code that was compiled before the recording began, CPU time goes to "
         "the right compiled method, but may go to the wrong line or inlined method in it. Start "
         "the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints to avoid that."});
  }
  const char* release = release_address == 0 ? nullptr : Load<const char*>(release_address);
  recorder->intern(format::TextKind::kRuntime, {"HotSpot ", release != nullptr ? release : ""});
  if (!has_walker && !unchecked_layout) WarnOfNoFrames();
  if (takes_no_agent && recorder->wanted_events().Has(format::Event::kLock)) {
    recorder->intern(format::TextKind::kWarning,
                     {"java_locks:Only pthread's locks are recorded, and not Java's, since the JVM "
                      "did not load seep's agent."});
  }
}

// Reads libjvm's tables. It needs no JVM yet, and calls nothing in one. Returns whether the layout
// is known.
bool ReadJvm(const AgentApi& api, void* libjvm, bool wants_walker) {
  recorder = &api;
  api.hide_module_at(&started);
  api.set_listener(OnRecording);
  if (libjvm == nullptr) return false;
  const VmStructs structs(libjvm);
  release_address = structs.Field("Abstract_VM_Version", "_s_vm_release").value_or(0);
  is_hotspot = release_address != 0;
  FindVirtualThreadSwitch(structs);
  StartRegions(structs);
  FindFlags(structs);
  FindStackChunks(structs);
  FindThreadIds(structs);
  FindNativeMethods(structs);
  has_counts = WatchCollections(structs);
  const auto layout = wants_walker ? ReadVmLayout(structs) : std::nullopt;
  has_walker = layout && !layout->is_newer;
  if (!layout) return false;
  layout->is_newer ? static_cast<void>(unchecked_layout = layout) : StartFrameWalker(*layout);
  return true;
}

// `create_vm` returns null if that fails. The frame walker goes first, so that the Java code of the
// JVM's start-up has its frames too.
template <typename CreateVm>
void Start(const AgentApi& api, const void* address_in_libjvm, CreateVm create_vm) {
  jvm_library = dlopen(PathOfModuleAt(address_in_libjvm), RTLD_LAZY | RTLD_NOLOAD);
  const bool fallback_forced = format::ParseSwitch(GetVariable(kFallbackVariable)) == true;
  const bool has_layout = ReadJvm(api, jvm_library, !fallback_forced);

  if (SamplesAnywhere(api.wanted_events())) RecordAllPositions();
  JavaVM* vm = create_vm();
  if (vm == nullptr) return;
  if (is_hotspot) service_thread::StartAtLaunch(vm);
  StartVmEvents(vm, !has_counts, CheckLayoutAtLaunch);
  StartJavaEvents(vm, api.wanted_events());
  RunIfLive(vm);
  if (!has_layout)
    StartFallback(vm,
                  fallback_forced ? "SEEP_JVM_FALLBACK is set" : "This JVM's layout is not known");
}

const AgentApi* FindOrLoadRecorder() {
  void* api = dlsym(RTLD_DEFAULT, kAgentApiSymbol);
  if (api != nullptr) return static_cast<const AgentApi*>(api);

  // The library may have been loaded with RTLD_LOCAL, and from another folder.
  void* library = dlopen(format::kLibraryName.data(), RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) {
    const std::string_view own_path = PathOfModuleAt(&started);
    Path path(First(own_path, own_path.rfind('/') + 1));
    path.Append(format::kLibraryName);
    library = dlopen(path.c_str(), RTLD_NOW);
  }
  return library == nullptr ? nullptr
                            : static_cast<const AgentApi*>(dlsym(library, kAgentApiSymbol));
}

JavaVM* FindJavaVm() {
  void* libjvm = dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD);
  const auto get = reinterpret_cast<decltype(&JNI_GetCreatedJavaVMs)>(
      libjvm == nullptr ? nullptr : dlsym(libjvm, "JNI_GetCreatedJavaVMs"));
  JavaVM* vm = nullptr;
  jsize count = 0;
  return get != nullptr && get(&vm, 1, &count) == JNI_OK && count == 1 ? vm : nullptr;
}

bool ShouldStart(const AgentApi& api) {
  if (api.version == AgentApi::kVersion) return !started.exchange(true);
  PrintError({"no Java frames: libseep.so and libseep_jvm.so are from different releases"});
  return false;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int seep_create_profiled_java_vm(const AgentApi& api,
                                                                           CreateJavaVm create,
                                                                           void* vm, void* env,
                                                                           void* arguments) {
  if (!ShouldStart(api)) return create(vm, env, arguments);
  int result = JNI_ERR;
  Start(api, reinterpret_cast<const void*>(create), [&] {
    result = create(vm, env, arguments);
    return result == JNI_OK ? *static_cast<JavaVM**>(vm) : nullptr;
  });
  return result;
}

// `agent_vm` is null unless the JVM has loaded the agent by its attach protocol.
int AttachToJvm(const char* options, JavaVM* agent_vm) {
  const AgentApi* api = FindOrLoadRecorder();
  if (api == nullptr) return ELIBACC;
  if (api->version != AgentApi::kVersion) return ELIBBAD;
  if (!started.exchange(true)) ReadJvm(*api, dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD), true);
  takes_no_agent = agent_vm == nullptr;
  if (const int error = api->attach(options)) return error;
  const auto events = format::ParseEvents(format::ParseAttachOptions(options).events);
  if (agent_vm != nullptr) StartJavaEvents(agent_vm, events.value_or(format::kDefaultEvents));
  if (JavaVM* vm = is_hotspot ? FindJavaVm() : nullptr)
    service_thread::StartForAttach(vm, PrepareAttachedJvm);
  return 0;
}

extern "C" [[gnu::visibility("default")]] int seep_attach_java(const char* options) {
  return AttachToJvm(options, nullptr);
}

}  // namespace seep::jvm

extern "C" JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* vm, char* options, void*) {
  return seep::jvm::AttachToJvm(options == nullptr ? "" : options, vm);
}

// Always succeeds, since a failure would stop the JVM.
extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char* options, void*) {
  using namespace seep;
  const std::string_view typed = options == nullptr ? "" : options;
  const std::optional<Path> settings = jvm::TranslateAgentOptions(typed);
  if (!settings) return JNI_OK;
  const AgentApi* api = jvm::FindOrLoadRecorder();
  if (api == nullptr) PrintError({"not recording: ", dlerror()});
  if (api == nullptr) return JNI_OK;
  const bool starts = jvm::ShouldStart(*api);
  if ((!starts || !api->begin_at_launch(settings->c_str())) && !typed.empty())
    PrintError({"ignoring \"", typed, "\": libseep.so is preloaded, and goes by SEEP_* variables"});
  if (starts) jvm::Start(*api, vm->functions, [vm] { return vm; });
  return JNI_OK;
}
