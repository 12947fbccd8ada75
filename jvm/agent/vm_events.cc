#include "jvm/agent/vm_events.h"

#include "jvm/agent/collecting_thread.h"
#include "jvm/agent/service_thread.h"
#include "jvm/vm/collection_counts.h"
#include "jvm/vm/jvmti_calls.h"
#include "jvm/vm/virtual_threads.h"

namespace seep::jvm {
namespace {

void JNICALL NameThread(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread) {
  jvmtiThreadInfo info{};
  if (jvmti->GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) return;
  const JvmtiMemory name(jvmti, info.name);
  if (name.get() != nullptr) recorder->name_current_thread(name.get());
  jni->DeleteLocalRef(info.thread_group);
  jni->DeleteLocalRef(info.context_class_loader);
}

// JVMTI does not say what was collected.
void JNICALL CountCollection(jvmtiEnv*) { recorder->count_collection(false); }

void JNICALL NoteOutOfMemory(jvmtiEnv*, JNIEnv*, jint flags, const void*, const char* message) {
  if ((flags & JVMTI_RESOURCE_EXHAUSTED_OOM_ERROR) != 0 && message != nullptr) {
    recorder->intern(format::TextKind::kOutOfMemory, {message});
  }
}

constinit jvmtiEnv* vm_environment = nullptr;
using Preparation = void (*)(JNIEnv*);
constinit Preparation prepare_live_jvm = nullptr;

void JNICALL OnLive(jvmtiEnv* jvmti, JNIEnv* jni, jthread) {
  prepare_live_jvm(jni);
  StartCollectingThread(jvmti, jni);
  service_thread::OnLive(jni);
}

void JNICALL OnDeath(jvmtiEnv*, JNIEnv*) { DistrustLaterCycles(); }

void NoteVersion(jvmtiEnv* jvmti) {
  JvmtiMemory<char> name(jvmti);
  JvmtiMemory<char> version(jvmti);
  if (jvmti->GetSystemProperty("java.vm.name", name.out()) == JVMTI_ERROR_NONE &&
      jvmti->GetSystemProperty("java.vm.version", version.out()) == JVMTI_ERROR_NONE) {
    recorder->intern(format::TextKind::kRuntime, {name.get(), " ", version.get()});
  }
}

}  // namespace

void StartVmEvents(JavaVM* vm, bool counts_collections, void (*prepare)(JNIEnv*)) {
  prepare_live_jvm = prepare;
  jvmtiEnv* jvmti = vm_environment = NewJvmtiForVmEvents(vm);
  if (jvmti == nullptr) return;
  NoteVersion(jvmti);

  jvmtiCapabilities capabilities{};
  capabilities.can_generate_garbage_collection_events = counts_collections ? 1 : 0;
  capabilities.can_generate_resource_exhaustion_heap_events = 1;
  capabilities.can_generate_resource_exhaustion_threads_events = 1;
  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = OnLive;
  callbacks.VMDeath = OnDeath;
  callbacks.ThreadStart = NameThread;
  callbacks.ResourceExhausted = NoteOutOfMemory;
  callbacks.GarbageCollectionFinish = counts_collections ? CountCollection : nullptr;
  Listen(jvmti, capabilities, callbacks,
         {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_START,
          JVMTI_EVENT_RESOURCE_EXHAUSTED, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH});
}

void RunIfLive(JavaVM* vm) {
  if (JNIEnv* jni = vm_environment != nullptr ? JniIfLive(vm, vm_environment) : nullptr) {
    NameThread(vm_environment, jni, nullptr);
    OnLive(vm_environment, jni, nullptr);
  }
}

}  // namespace seep::jvm
