// The thread that hooks a JVM's pools as a recording begins, and restores them as it ends.
//
// The worker cannot do that, since it has descriptors of its own and must never wait for the JVM.
// This thread is attached to the JVM only while it has work, so Java code hardly ever sees it.
#pragma once

#include <jvmti.h>

namespace seep::jvm::pool_thread {

// Call these on a thread of the host. The first is for a JVM that has just been created, before any
// virtual thread runs. After the second the thread ends with the recording.
void StartAtLaunch(JavaVM* vm);
void StartForAttach(JavaVM* vm);

// Call it on a Java thread, once the JVM has started. JNI's references are then seen at once.
void OnLive(JNIEnv* jni);

// Any thread may call it.
void OnRecording(bool begins);

}  // namespace seep::jvm::pool_thread
