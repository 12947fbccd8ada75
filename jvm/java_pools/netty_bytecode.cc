#include "jvm/java_pools/netty_bytecode.h"

#include <array>
#include <atomic>

#include "interpose/format/pools.h"
#include "jvm/vm/recorder.h"

// NOLINTBEGIN(modernize-avoid-c-arrays): java_code.S has these
extern "C" [[gnu::visibility("hidden")]] const jbyte seep_jar_loader[], seep_jar_loader_end[],
    seep_jar[], seep_jar_end[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace seep::jvm::netty_bytecode {
namespace {

constexpr uint32_t kFramesOfHooks = 3;  // taken, sample and record

// These are global references.
constinit jobject jar_loader = nullptr;
constinit std::atomic<jclass> instrumenter{nullptr};

jint JNICALL Draw(JNIEnv*, jclass, jint size) {
  const std::optional<uint32_t> interval = recorder->draw_pooled(size);
  return interval ? static_cast<jint>(*interval) : -1;
}

jlong JNICALL AddressOf(JNIEnv* jni, jclass, jobject memory) {
  return reinterpret_cast<jlong>(jni->GetDirectBufferAddress(memory));
}

void JNICALL Record(JNIEnv*, jclass, jlong pool, jlong address, jint size, jint interval) {
  recorder->record_pooled({format::kNettyEntry, "", static_cast<uintptr_t>(pool),
                           static_cast<uintptr_t>(address), static_cast<size_t>(size),
                           static_cast<uint32_t>(interval), kFramesOfHooks});
}

void JNICALL ReportFailure(JNIEnv*, jclass) {
  recorder->intern(format::TextKind::kWarning,
                   {"unseen_pool:Netty threw an exception when seep asked for the address of a "
                    "buffer, so some buffers go unseen."});
}

void JNICALL GiveBack(JNIEnv*, jclass, jlong address) {
  recorder->return_pooled(std::nullopt, address);
}

void JNICALL Abandon(JNIEnv*, jclass, jlong address) { recorder->abandon_pooled(address); }

template <typename Function>
JNINativeMethod Native(const char* name, const char* type, Function function) {
  return {const_cast<char*>(name), const_cast<char*>(type), reinterpret_cast<void*>(function)};
}

jobject NewJarLoader(JavaCalls java) {
  const auto size =
      static_cast<jsize>(seep_jar_loader_end - static_cast<const jbyte*>(seep_jar_loader));
  if (size == 0) return nullptr;
  jclass type = java.Checked(java->DefineClass("seep/JarLoader", nullptr,
                                               static_cast<const jbyte*>(seep_jar_loader), size));
  jmethodID constructor =
      type == nullptr ? nullptr : java.Checked(java->GetMethodID(type, "<init>", "([B)V"));
  jbyteArray jar =
      java.Bytes(static_cast<const jbyte*>(seep_jar),
                 static_cast<jsize>(seep_jar_end - static_cast<const jbyte*>(seep_jar)));
  return constructor == nullptr || jar == nullptr
             ? nullptr
             : java.Checked(java->NewObject(type, constructor, jar));
}

}  // namespace

bool Load(JavaCalls java) {
  if (jar_loader == nullptr) jar_loader = java->NewGlobalRef(NewJarLoader(java));
  if (instrumenter != nullptr) return true;
  instrumenter = static_cast<jclass>(
      java->NewGlobalRef(java.Call(jar_loader, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;",
                                   java.Text("seep.netty.Instrumenter"))));
  return instrumenter != nullptr;
}

jclass DefineHooks(JavaCalls java, jobject loader, const char* hooks) {
  jobject original =
      java.Call(jar_loader, "codeOf", "(Ljava/lang/String;)[B", java.Text("seep.netty.Hooks"));
  auto* code = static_cast<jbyteArray>(java.CallStatic(
      instrumenter, "renameHooks", "([BLjava/lang/String;)[B", original, java.Text(hooks)));
  jbyte* bytes =
      code == nullptr ? nullptr : java.Checked(java->GetByteArrayElements(code, nullptr));
  if (bytes == nullptr) return nullptr;
  jclass type = java.Checked(java->DefineClass(hooks, loader, bytes, java->GetArrayLength(code)));
  java->ReleaseByteArrayElements(code, bytes, JNI_ABORT);
  const std::array natives = {Native("draw", "(I)I", Draw),
                              Native("addressOf", "(Ljava/nio/ByteBuffer;)J", AddressOf),
                              Native("record", "(JJII)V", Record),
                              Native("reportFailure", "()V", ReportFailure),
                              Native("giveBack", "(J)V", GiveBack),
                              Native("abandon", "(J)V", Abandon)};
  return type != nullptr &&
                 java.Checked(java->RegisterNatives(type, natives.data(), natives.size()) == JNI_OK)
             ? type
             : nullptr;
}

jbyteArray Instrument(JavaCalls java, jbyteArray code, const char* hooks, const char* buffer) {
  return static_cast<jbyteArray>(java.CallStatic(instrumenter, "instrument",
                                                 "([BLjava/lang/String;Ljava/lang/String;)[B", code,
                                                 java.Text(hooks), java.Text(buffer)));
}

}  // namespace seep::jvm::netty_bytecode
