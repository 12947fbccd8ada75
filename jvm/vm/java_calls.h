// Calls of Java code through JNI. Each gives null if an earlier step has failed, and leaves no
// exception pending. The caller provides a local frame.
#pragma once

#include <jni.h>

namespace seep::jvm {

class JavaCalls {
 public:
  explicit JavaCalls(JNIEnv* jni) : jni_(jni) {}

  JNIEnv* operator->() const { return jni_; }

  template <typename Result>
  Result Checked(Result result) const {
    if (jni_->ExceptionCheck() == JNI_FALSE) return result;
    jni_->ExceptionClear();
    return {};
  }

  jclass Class(const char* name) const { return Checked(jni_->FindClass(name)); }
  jstring Text(const char* text) const { return Checked(jni_->NewStringUTF(text)); }

  jbyteArray Bytes(const void* start, jsize size) const {
    jbyteArray array = Checked(jni_->NewByteArray(size));
    if (array != nullptr)
      jni_->SetByteArrayRegion(array, 0, size, static_cast<const jbyte*>(start));
    return array;
  }

  template <typename... Arguments>
  jobject Call(jobject target, const char* name, const char* type, Arguments... arguments) const {
    jmethodID method = Method(target, name, type);
    return method == nullptr ? nullptr
                             : Checked(jni_->CallObjectMethod(target, method, arguments...));
  }

  template <typename... Arguments>
  jlong CallLong(jobject target, const char* name, const char* type, Arguments... arguments) const {
    jmethodID method = Method(target, name, type);
    return method == nullptr ? 0 : Checked(jni_->CallLongMethod(target, method, arguments...));
  }

  // Calls use(text), unless the string is null.
  template <typename Use>
  void WithText(jobject string, Use use) const {
    auto* const typed = static_cast<jstring>(string);
    const char* text =
        typed == nullptr ? nullptr : Checked(jni_->GetStringUTFChars(typed, nullptr));
    if (text == nullptr) return;
    use(text);
    jni_->ReleaseStringUTFChars(typed, text);
  }

  template <typename... Arguments>
  jobject CallStatic(jclass owner, const char* name, const char* type,
                     Arguments... arguments) const {
    jmethodID method = StaticMethod(owner, name, type);
    return method == nullptr ? nullptr
                             : Checked(jni_->CallStaticObjectMethod(owner, method, arguments...));
  }

  // For a method without a result. Returns whether it has run to its end.
  template <typename... Arguments>
  bool RunStatic(jclass owner, const char* name, const char* type, Arguments... arguments) const {
    jmethodID method = StaticMethod(owner, name, type);
    if (method != nullptr) jni_->CallStaticVoidMethod(owner, method, arguments...);
    return Checked(method != nullptr);
  }

 private:
  jmethodID Method(jobject target, const char* name, const char* type) const {
    return target == nullptr ? nullptr
                             : Checked(jni_->GetMethodID(jni_->GetObjectClass(target), name, type));
  }
  jmethodID StaticMethod(jclass owner, const char* name, const char* type) const {
    return owner == nullptr ? nullptr : Checked(jni_->GetStaticMethodID(owner, name, type));
  }

  JNIEnv* jni_;
};

// The local references that are made within its scope end with it.
class LocalFrame {
 public:
  explicit LocalFrame(JavaCalls java)
      : java_(java), is_open_(java.Checked(java->PushLocalFrame(kCapacity) == JNI_OK)) {}
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;
  ~LocalFrame() {
    if (is_open_) java_->PopLocalFrame(nullptr);
  }

 private:
  static constexpr jint kCapacity = 64;

  JavaCalls java_;
  bool is_open_;
};

}  // namespace seep::jvm
