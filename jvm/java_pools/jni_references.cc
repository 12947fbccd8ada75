#include "jvm/java_pools/jni_references.h"

#include <pthread.h>

#include <cstdarg>
#include <cstdint>
#include <type_traits>

#include "interpose/format/pools.h"
#include "jvm/vm/recorder.h"
#include "jvm/vm/vm_flags.h"

// NewDirectByteBuffer is left out, since it calls NewObject through the table.
// clang-format off
#define SEEP_MAKERS(X) \
  X(AllocObject) X(DefineClass) X(ExceptionOccurred) X(FindClass) X(GetObjectArrayElement) \
  X(GetObjectClass) X(GetObjectField) X(GetStaticObjectField) X(GetSuperclass) X(NewBooleanArray) \
  X(NewByteArray) X(NewCharArray) X(NewDoubleArray) X(NewFloatArray) X(NewIntArray) X(NewLocalRef) \
  X(NewLongArray) X(NewObjectArray) X(NewShortArray) X(NewString) X(NewStringUTF) X(PopLocalFrame) \
  X(ToReflectedField) X(ToReflectedMethod)
// Each of these comes with variable arguments, with a va_list, and with an array.
#define SEEP_CALLERS(X) \
  X(CallNonvirtualObjectMethod) X(CallObjectMethod) X(CallStaticObjectMethod) X(NewObject)
// clang-format on

namespace seep::jvm {
namespace {

using Table = JNINativeInterface_;

constinit Table* table = nullptr;
// A slot stays set for good, since a thread may still be in its wrapper.
constinit Table originals{};
// The slots that hold a wrapper, or that of another agent which calls it.
constinit Table installed{};

#define SEEP_NAME(function) constexpr std::string_view k##function = #function;
SEEP_MAKERS(SEEP_NAME)
SEEP_CALLERS(SEEP_NAME)
#undef SEEP_NAME

uintptr_t Word(const void* address) { return reinterpret_cast<uintptr_t>(address); }

template <typename Reference>
Reference NoteLocal(std::string_view function, Reference reference) {
  recorder->take_pooled(
      {format::kLocalReferenceEntry, function, pthread_self(), Word(reference), sizeof(void*)});
  return reference;
}

template <auto kSlot, const std::string_view& kName, typename Reference, typename... Arguments>
Reference JNICALL MakeLocal(JNIEnv* jni, Arguments... arguments) {
  return NoteLocal(kName, (originals.*kSlot)(jni, arguments...));
}

template <auto kSlotWithList, const std::string_view& kName, typename... Targets>
jobject JNICALL CallWithList(JNIEnv* jni, Targets... targets, jmethodID method, ...) {
  va_list list;
  va_start(list, method);
  jobject result = (originals.*kSlotWithList)(jni, targets..., method, list);
  va_end(list);
  return NoteLocal(kName, result);
}

template <auto kSlot, const std::string_view& kEntry>
jobject JNICALL MakeGlobal(JNIEnv* jni, jobject object) {
  jobject reference = (originals.*kSlot)(jni, object);
  recorder->take_pooled({kEntry, "", Word(&table), Word(reference), sizeof(void*)});
  return reference;
}

template <auto kSlot>
void JNICALL Delete(JNIEnv* jni, jobject reference) {
  recorder->return_pooled(std::nullopt, Word(reference));
  (originals.*kSlot)(jni, reference);
}

// Calls visit(slot, wrapper). Those that delete come first, and a function with a va_list before
// the one that builds on it.
template <typename Visit>
void ForEachWrapper(Visit visit) {
  const auto wrap = [&]<typename Function>(Function Table::*slot,
                                           std::type_identity_t<Function> wrapper) {
    visit(slot, wrapper);
  };
  wrap(&Table::DeleteGlobalRef, Delete<&Table::DeleteGlobalRef>);
  wrap(&Table::DeleteWeakGlobalRef, Delete<&Table::DeleteWeakGlobalRef>);
  wrap(&Table::DeleteLocalRef, Delete<&Table::DeleteLocalRef>);
  wrap(&Table::NewGlobalRef, MakeGlobal<&Table::NewGlobalRef, format::kGlobalReferenceEntry>);
  wrap(&Table::NewWeakGlobalRef, MakeGlobal<&Table::NewWeakGlobalRef, format::kWeakReferenceEntry>);
#define SEEP_WRAP(function) wrap(&Table::function, MakeLocal<&Table::function, k##function>);
  SEEP_MAKERS(SEEP_WRAP)
#undef SEEP_WRAP
#define SEEP_WRAP(function)                                               \
  wrap(&Table::function##V, MakeLocal<&Table::function##V, k##function>); \
  wrap(&Table::function##A, MakeLocal<&Table::function##A, k##function>);
  SEEP_CALLERS(SEEP_WRAP)
#undef SEEP_WRAP
  // These go on to another function, whose name the JVM's warnings would then have.
  if (ChecksJniCalls()) return;
  wrap(&Table::CallNonvirtualObjectMethod,
       CallWithList<&Table::CallNonvirtualObjectMethodV, kCallNonvirtualObjectMethod, jobject,
                    jclass>);
  wrap(&Table::CallObjectMethod,
       CallWithList<&Table::CallObjectMethodV, kCallObjectMethod, jobject>);
  wrap(&Table::CallStaticObjectMethod,
       CallWithList<&Table::CallStaticObjectMethodV, kCallStaticObjectMethod, jclass>);
  wrap(&Table::NewObject, CallWithList<&Table::NewObjectV, kNewObject, jclass>);
}

}  // namespace

// HotSpot itself changes the table with one store for each slot, while threads run.
void HookJniReferences(JNIEnv* jni) {
  table = const_cast<Table*>(jni->functions);
  ForEachWrapper([](auto slot, auto wrapper) {
    if (installed.*slot != nullptr) return;
    originals.*slot = table->*slot;
    installed.*slot = wrapper;
    __atomic_store_n(&(table->*slot), wrapper, __ATOMIC_RELEASE);
  });
}

void UnhookJniReferences() {
  if (table == nullptr) return;
  ForEachWrapper([](auto slot, auto wrapper) {
    if (table->*slot != wrapper) return;
    __atomic_store_n(&(table->*slot), originals.*slot, __ATOMIC_RELEASE);
    installed.*slot = nullptr;
  });
}

}  // namespace seep::jvm
