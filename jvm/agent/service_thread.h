// The thread that does the agent's work in the JVM. It hooks the pools and Unsafe.park, restores
// the pools at the end, learns the names of threads, and looks for lasting waits.
//
// The worker cannot do that, since it has descriptors of its own and must never wait for the JVM.
// This thread is attached to the JVM only while it has work, so Java code hardly ever sees it.
#pragma once

#include <jni.h>

namespace seep::jvm::service_thread {

// Call these on a thread of the host. The first is for a JVM that has just been created, before any
// virtual thread runs. After the second the thread ends with the recording; it calls `prepare`
// first.
void StartAtLaunch(JavaVM* vm);
void StartForAttach(JavaVM* vm, void (*prepare)(JNIEnv* jni));

// Call it on a Java thread, once the JVM has started. JNI's references and parks are then seen at
// once.
void OnLive(JNIEnv* jni);

// Any thread may call it.
void OnRecording(bool begins);

}  // namespace seep::jvm::service_thread
