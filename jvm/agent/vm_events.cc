#include "jvm/agent/vm_events.h"

#include "jvm/agent/jvmti_memory.h"

namespace seep::jvm {
namespace {

constinit const AgentApi* api = nullptr;

void JNICALL NameThread(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread) {
  jvmtiThreadInfo info{};
  if (jvmti->GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) return;
  const JvmtiMemory name(jvmti, info.name);
  if (name.get() != nullptr) api->name_current_thread(name.get());
  jni->DeleteLocalRef(info.thread_group);
  jni->DeleteLocalRef(info.context_class_loader);
}

void JNICALL CountCollection(jvmtiEnv*) { api->count_collection(); }

void NoteVersion(jvmtiEnv* jvmti) {
  JvmtiMemory<char> name(jvmti);
  JvmtiMemory<char> version(jvmti);
  if (jvmti->GetSystemProperty("java.vm.name", name.out()) == JVMTI_ERROR_NONE &&
      jvmti->GetSystemProperty("java.vm.version", version.out()) == JVMTI_ERROR_NONE) {
    api->add_text(format::TextKind::kRuntime, {name.get(), " ", version.get()});
  }
}

}  // namespace

void StartVmEvents(const AgentApi& agent_api, JavaVM* vm) {
  api = &agent_api;
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK) return;
  NoteVersion(jvmti);

  jvmtiCapabilities capabilities{};
  capabilities.can_generate_garbage_collection_events = 1;
  jvmti->AddCapabilities(&capabilities);
  jvmtiEventCallbacks callbacks{};
  callbacks.ThreadStart = NameThread;
  callbacks.GarbageCollectionFinish = CountCollection;
  jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
  for (const jvmtiEvent event : {JVMTI_EVENT_THREAD_START, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH}) {
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
  }

  jvmtiPhase phase{};
  JNIEnv* jni = nullptr;
  if (jvmti->GetPhase(&phase) == JVMTI_ERROR_NONE && phase == JVMTI_PHASE_LIVE &&
      vm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_6) == JNI_OK) {
    NameThread(jvmti, jni, nullptr);
  }
}

}  // namespace seep::jvm
