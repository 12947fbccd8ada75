#include "jvm/agent/collecting_thread.h"

#include "jvm/vm/jvmti_calls.h"

namespace seep::jvm {
namespace {

// It waits on a monitor, since a JVM's exit waits 300 ms for a thread that sleeps in native code.
// Once the JVM has ended, the thread stays blocked as any daemon does.
void JNICALL CollectWhenDue(jvmtiEnv* jvmti, JNIEnv*, void*) {
  constexpr jlong kPollMillis = 100;

  jrawMonitorID monitor = nullptr;
  if (jvmti->CreateRawMonitor("seep", &monitor) != JVMTI_ERROR_NONE ||
      jvmti->RawMonitorEnter(monitor) != JVMTI_ERROR_NONE) {
    return;
  }
  for (;;) {
    const jvmtiError error = jvmti->RawMonitorWait(monitor, kPollMillis);
    if (error != JVMTI_ERROR_NONE && error != JVMTI_ERROR_INTERRUPT) break;
    if (recorder->is_collection_due()) jvmti->ForceGarbageCollection();
  }
  jvmti->RawMonitorExit(monitor);
}

// It joins the JVM's own threads in the top group, since programs count and await those in theirs.
// Null on failure, perhaps with an exception pending.
jthread NewThread(jvmtiEnv* jvmti, JNIEnv* jni) {
  jint count = 0;
  JvmtiMemory<jthreadGroup> groups(jvmti);
  if (jvmti->GetTopThreadGroups(&count, groups.out()) != JVMTI_ERROR_NONE || count == 0) {
    return nullptr;
  }
  jclass type = jni->FindClass("java/lang/Thread");
  if (type == nullptr) return nullptr;
  jmethodID constructor =
      jni->GetMethodID(type, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
  if (constructor == nullptr) return nullptr;
  jstring name = jni->NewStringUTF("seep collector");
  return name == nullptr ? nullptr : jni->NewObject(type, constructor, groups.get()[0], name);
}

}  // namespace

void StartCollectingThread(jvmtiEnv* jvmti, JNIEnv* jni) {
  if (!recorder->may_force_collections()) return;
  constexpr jint kLocalReferences = 8;
  if (jni->PushLocalFrame(kLocalReferences) == JNI_OK) {
    if (jthread thread = NewThread(jvmti, jni)) {
      jvmti->RunAgentThread(thread, CollectWhenDue, nullptr, JVMTI_THREAD_NORM_PRIORITY);
    }
    jni->PopLocalFrame(nullptr);
  }
  jni->ExceptionClear();
}

}  // namespace seep::jvm
