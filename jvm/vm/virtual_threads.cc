#include "jvm/vm/virtual_threads.h"

#include "jvm/vm/jvmti_calls.h"

namespace seep::jvm {
namespace {

constinit volatile bool* reports_switches = nullptr;

}  // namespace

void FindVirtualThreadSwitch(const VmStructs& structs) {
  if (!structs.Field("JavaThread", "_vthread")) return;
  reports_switches = reinterpret_cast<bool*>(
      structs.StaticFieldForCompilers("JvmtiVTMSTransitionDisabler", "_VTMS_notify_jvmti_events")
          .value_or(0));
}

bool WouldSlowVirtualThreads() { return reports_switches != nullptr && !*reports_switches; }

jvmtiEnv* NewJvmtiForVmEvents(JavaVM* vm) {
  const bool was_off = WouldSlowVirtualThreads();
  jvmtiEnv* jvmti = NewJvmti(vm);
  if (was_off) *reports_switches = false;
  return jvmti;
}

}  // namespace seep::jvm
