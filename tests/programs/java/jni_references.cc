// The native half of References.java. The decoys make more references than the leaks, and are the
// ones to find the JVM's tables full.
#include <jni.h>

#include <string>
#include <thread>

#include "tests/programs/service.h"

constexpr int kPerStep = 1000;

OWN_FRAME void DecoyPin(JNIEnv* jni, jobject object) {
  jobject pins[3];
  for (jobject& pin : pins) pin = jni->NewGlobalRef(object);
  for (jobject pin : pins) jni->DeleteGlobalRef(pin);
}

OWN_FRAME void DecoyFrame(JNIEnv* jni, jobject object) {
  jni->PushLocalFrame(4);
  for (int each = 0; each < 3; ++each) jni->GetObjectClass(object);
  jni->PopLocalFrame(nullptr);
  jni->DeleteLocalRef(jni->NewLocalRef(object));
}

OWN_FRAME void LeakGlobal(JNIEnv* jni, jobject object) { jni->NewGlobalRef(object); }
OWN_FRAME void LeakWeak(JNIEnv* jni, jobject object) { jni->NewWeakGlobalRef(object); }
OWN_FRAME void LeakLocal(JNIEnv* jni, jobject object) { jni->GetObjectClass(object); }

OWN_FRAME void LeakAttachment(JavaVM* vm) {
  void* jni = nullptr;
  REQUIRE(vm->AttachCurrentThreadAsDaemon(&jni, nullptr) == JNI_OK);
}

static void RunSteps(JavaVM* vm, const std::string& kind, jobject pause) {
  void* attached = nullptr;
  REQUIRE(vm->AttachCurrentThread(&attached, nullptr) == JNI_OK);
  auto* jni = static_cast<JNIEnv*>(attached);
  jmethodID run = jni->GetMethodID(jni->GetObjectClass(pause), "run", "()V");
  for (int step = 0; step < kSteps; ++step) {
    for (int each = 0; each < kPerStep; ++each) {
      DecoyPin(jni, pause);
      DecoyFrame(jni, pause);
      if (kind == "global") LeakGlobal(jni, pause);
      if (kind == "weak") LeakWeak(jni, pause);
      if (kind == "local") LeakLocal(jni, pause);
    }
    for (int each = 0; kind == "attachment" && each < 4; ++each)
      std::thread(LeakAttachment, vm).join();
    jni->CallVoidMethod(pause, run);
    REQUIRE(jni->ExceptionCheck() == JNI_FALSE);
  }
  vm->DetachCurrentThread();
}

extern "C" JNIEXPORT void JNICALL Java_References_serve(JNIEnv* jni, jclass, jstring kind,
                                                        jobject pause) {
  JavaVM* vm = nullptr;
  jni->GetJavaVM(&vm);
  const char* text = jni->GetStringUTFChars(kind, nullptr);
  jobject shared = jni->NewGlobalRef(pause);
  std::thread(RunSteps, vm, std::string(text), shared).join();
  jni->DeleteGlobalRef(shared);
  jni->ReleaseStringUTFChars(kind, text);
}
