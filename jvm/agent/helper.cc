#include "jvm/agent/helper.h"

#include <atomic>

#include "jvm/vm/recorder.h"

extern "C" [[gnu::visibility("hidden")]] const jbyte seep_helper_class[], seep_helper_class_end[];

namespace seep::jvm {
namespace {

constinit std::atomic<jclass> helper_class{nullptr};
constinit std::optional<uintptr_t> os_thread_offset;
constinit std::optional<uintptr_t> thread_id_offset;

}  // namespace

jclass HelperClass(JavaCalls java) {
  if (helper_class != nullptr) return helper_class;
  const LocalFrame frame(java);
  const auto* start = static_cast<const jbyte*>(seep_helper_class);
  jclass type = java.Checked(java->DefineClass("seep/Helper", nullptr, start,
                                               static_cast<jsize>(seep_helper_class_end - start)));
  if (type == nullptr) type = java.Class("seep/Helper");  // another thread has been faster
  if (type != nullptr) helper_class = static_cast<jclass>(java->NewGlobalRef(type));
  return helper_class;
}

bool BindHelperMethod(JavaCalls java, const char* name, const char* type, void* function) {
  const JNINativeMethod method{const_cast<char*>(name), const_cast<char*>(type), function};
  jclass helper = HelperClass(java);
  return helper != nullptr && java.Checked(java->RegisterNatives(helper, &method, 1) == JNI_OK);
}

void FindThreadIds(const VmStructs& structs) {
  os_thread_offset = structs.Field("JavaThread", "_osthread");
  if (!os_thread_offset) os_thread_offset = structs.Field("Thread", "_osthread");
  thread_id_offset = structs.Field("OSThread", "_thread_id");
}

// The thread may end meanwhile, and its structures be freed. It clears its address before that.
int KernelIdOf(JavaCalls java, jobject thread) {
  if (!os_thread_offset || !thread_id_offset) return 0;
  const LocalFrame frame(java);
  jfieldID field = java.Checked(java->GetFieldID(java.Class("java/lang/Thread"), "eetop", "J"));
  if (field == nullptr) return 0;
  const jlong address = java->GetLongField(thread, field);
  const int id = Fetch<int>(Fetch<uintptr_t>(address + *os_thread_offset) + *thread_id_offset);
  return java->GetLongField(thread, field) == address ? id : 0;
}

}  // namespace seep::jvm
