#include "jvm/agent/java_threads.h"

#include <array>

#include "jvm/agent/helper.h"
#include "jvm/vm/recorder.h"

namespace seep::jvm {
namespace {

jobjectArray AskHelper(JavaCalls java, const char* method, const char* type) {
  return static_cast<jobjectArray>(java.CallStatic(HelperClass(java), method, type));
}

}  // namespace

void ReportThreadNames(JavaCalls java) {
  const LocalFrame frame(java);
  jobjectArray threads = AskHelper(java, "threads", "()[Ljava/lang/Thread;");
  for (jsize index = 0; threads != nullptr && index < java->GetArrayLength(threads); ++index) {
    const LocalFrame of_thread(java);
    jobject thread = java->GetObjectArrayElement(threads, index);
    if (thread == nullptr) break;
    const int id = KernelIdOf(java, thread);
    java.WithText(id == 0 ? nullptr : java.Call(thread, "getName", "()Ljava/lang/String;"),
                  [id](const char* name) { recorder->name_thread(id, name); });
  }
}

bool ReportLastingWaits(JavaCalls java, uint32_t generation) {
  const LocalFrame frame(java);
  jobjectArray found = AskHelper(java, "lastingWaits", "()[Ljava/lang/Object;");
  if (found == nullptr) {
    recorder->intern(format::TextKind::kWarning,
                     {"java_locks:Deadlocks of Java's locks cannot be found, since this JVM lacks "
                      "the module java.management, or forbids its use."});
    return false;
  }
  std::array<LockWait, 1024> waits;
  size_t count = 0;
  for (jsize at = 0; at < java->GetArrayLength(found) && count < waits.size(); at += 3) {
    const LocalFrame of_wait(java);
    LockWait& wait = waits[count];
    wait = {KernelIdOf(java, java->GetObjectArrayElement(found, at)),
            KernelIdOf(java, java->GetObjectArrayElement(found, at + 1))};
    java.WithText(java->GetObjectArrayElement(found, at + 2), [&](const char* name) {
      wait.lock = recorder->intern(format::TextKind::kClass, {name});
    });
    if (wait.thread != 0 && wait.owner != 0) ++count;
  }
  recorder->set_lock_waits(generation, std::span(waits).first(count));
  return count > 0;
}

}  // namespace seep::jvm
