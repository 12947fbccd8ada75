#include "jvm/stacks/fallback_walker.h"

#include <dlfcn.h>
#include <ucontext.h>

#include <array>
#include <span>

#include "interpose/base/platform/libc.h"
#include "jvm/stacks/method_names.h"
#include "jvm/stacks/method_table.h"
#include "jvm/vm/jvmti_calls.h"

namespace seep::jvm {
namespace {

using format::Marker;

// These structures are those of HotSpot's forte.cpp, which has no header.
struct CallFrame {
  jint bytecode_index;
  jmethodID method;
};
struct CallTrace {
  JNIEnv* jni;
  jint frame_count;  // negative on failure
  CallFrame* frames;
};
using AsyncGetCallTrace = void (*)(CallTrace* trace, jint depth, void* context);

// This many frames are kept on the stack. A Java thread has tens of kilobytes in reserve for native
// code.
constexpr jint kMaxDepth = 256;

constinit AsyncGetCallTrace get_call_trace = nullptr;
constinit uint32_t loader_module = 0;

constinit thread_local JNIEnv* thread_jni = nullptr;

// With no registers to start from, it gives up on a thread that has no anchor.
constinit ucontext_t no_context{};

// The loader allocates while it updates a thread's TLS, which the JVM would then read.
bool CalledByLoader(const FrameBuffer& stack) {
  const format::Frame caller = stack.size() > 1 ? stack.frames()[1] : format::Frame();
  return caller.kind() == format::Frame::Kind::kNative && caller.id() == loader_module;
}

bool AskForJavaFrames(WalkEnd end, Registers&, StackMemory&, FrameBuffer& stack) {
  if (end != WalkEnd::kGeneratedCode || thread_jni == nullptr) return false;
  std::array<CallFrame, kMaxDepth> frames;
  CallTrace trace{thread_jni, 0, frames.data()};
  if (!CalledByLoader(stack)) get_call_trace(&trace, kMaxDepth, &no_context);
  bool whole = trace.frame_count > 0;
  for (const CallFrame& frame : std::span(frames.data(), whole ? trace.frame_count : 0)) {
    const auto method = method_table::Find(frame.method, frame.bytecode_index);
    whole = method && MethodNames::Push(method_names.Intern(method->class_name, method->name,
                                                            method->source_file),
                                        method->line, stack);
    if (!whole) break;
  }
  if (!whole) stack.End(Marker::kJavaNotWalked);
  if (whole && trace.frame_count == kMaxDepth) stack.End(Marker::kTooDeep);
  return true;
}

void JNICALL AddLoadedClasses(jvmtiEnv* jvmti, JNIEnv* jni, jthread) {
  thread_jni = jni;
  JvmtiMemory<jclass> classes(jvmti);
  jint count = 0;
  if (jvmti->GetLoadedClasses(&count, classes.out()) != JVMTI_ERROR_NONE) return;
  for (jclass java_class : std::span(classes.get(), count)) {
    method_table::AddClass(jvmti, java_class);
    jni->DeleteLocalRef(java_class);
  }
}

void JNICALL AddClass(jvmtiEnv* jvmti, JNIEnv*, jthread, jclass java_class) {
  method_table::AddClass(jvmti, java_class);
}

// AsyncGetCallTrace refuses to work unless someone listens to this event.
void JNICALL IgnoreClass(jvmtiEnv*, JNIEnv*, jthread, jclass) {}

void JNICALL RememberThread(jvmtiEnv*, JNIEnv* jni, jthread) { thread_jni = jni; }

void JNICALL ForgetThread(jvmtiEnv*, JNIEnv*, jthread) { thread_jni = nullptr; }

}  // namespace

bool StartFallbackWalker(JavaVM* vm, void* libjvm) {
  get_call_trace = reinterpret_cast<AsyncGetCallTrace>(dlsym(libjvm, "AsyncGetCallTrace"));
  loader_module = recorder->module_at(reinterpret_cast<void*>(AuxiliaryValue(AT_BASE)));
  jvmtiEnv* jvmti = get_call_trace == nullptr ? nullptr : NewJvmti(vm);
  if (jvmti == nullptr) return false;

  jvmtiCapabilities capabilities{};
  capabilities.can_get_line_numbers = 1;
  capabilities.can_get_source_file_name = 1;
  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = AddLoadedClasses;
  callbacks.ClassLoad = IgnoreClass;
  callbacks.ClassPrepare = AddClass;
  callbacks.ThreadStart = RememberThread;
  callbacks.ThreadEnd = ForgetThread;
  Listen(jvmti, capabilities, callbacks,
         {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_CLASS_PREPARE,
          JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END});
  if (JNIEnv* jni = JniIfLive(vm, jvmti)) AddLoadedClasses(jvmti, jni, nullptr);
  recorder->set_walker(AskForJavaFrames);
  return true;
}

}  // namespace seep::jvm
