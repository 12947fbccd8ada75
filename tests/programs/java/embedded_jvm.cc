// A C++ program that is linked to libjvm. Its argument is the class path.
#include <jni.h>

#include <string>

#include "tests/programs/service.h"

OWN_FRAME static void CallJava(JNIEnv* jni) {
  jclass leaks = jni->FindClass("Leaks");
  jni->CallStaticVoidMethod(leaks, jni->GetStaticMethodID(leaks, "keepBlock", "()V"));
}

int main(int argc, char** argv) {
  REQUIRE(argc == 2);
  std::string class_path = std::string("-Djava.class.path=") + argv[1];
  JavaVMOption option{class_path.data(), nullptr};
  JavaVMInitArgs arguments{JNI_VERSION_1_8, 1, &option, JNI_FALSE};
  JavaVM* vm = nullptr;
  void* jni = nullptr;
  REQUIRE(JNI_CreateJavaVM(&vm, &jni, &arguments) == JNI_OK);
  CallJava(static_cast<JNIEnv*>(jni));
  return vm->DestroyJavaVM();
}
