// The native half of Natives.java.
#include <jni.h>
#include <jvmti.h>

#include "tests/programs/service.h"

OWN_FRAME static void* CopyRecord(size_t bytes) { return Use(malloc(bytes), bytes); }

OWN_FRAME static void RunCallback(JNIEnv* jni, jobject callback) {
  jni->CallVoidMethod(callback, jni->GetMethodID(jni->GetObjectClass(callback), "run", "()V"));
}

static jint OpenJvmti(JavaVM* vm) {
  void* jvmti = nullptr;
  return vm->GetEnv(&jvmti, JVMTI_VERSION_1_0);
}

extern "C" {

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* vm, char*, void*) { return OpenJvmti(vm); }

JNIEXPORT void JNICALL Java_Natives_openJvmti(JNIEnv* jni, jclass) {
  JavaVM* vm = nullptr;
  jni->GetJavaVM(&vm);
  OpenJvmti(vm);
}

JNIEXPORT void JNICALL Java_Natives_parse(JNIEnv*, jclass, jint bytes, jboolean valid) {
  void* record = CopyRecord(bytes);
  if (valid == JNI_TRUE) free(record);
}

JNIEXPORT OWN_FRAME void JNICALL Java_Natives_readText(JNIEnv* jni, jclass, jstring text) {
  jni->GetStringUTFChars(text, nullptr);
}

JNIEXPORT OWN_FRAME void JNICALL Java_Natives_callBack(JNIEnv* jni, jclass, jobject callback) {
  RunCallback(jni, callback);
}
}
