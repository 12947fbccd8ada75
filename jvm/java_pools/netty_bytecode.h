// Makes the bytecode for Netty's pools, by running the classes in the folder `java`. Names are
// internal ones, with slashes. These need a thread that is attached to the JVM, and a local frame.
#pragma once

#include "jvm/vm/java_calls.h"

namespace seep::jvm::netty_bytecode {

// Call it before the others, on one thread at a time. It fails in a build without ASM.
bool Load(JavaCalls java);

// Defines a copy of Hooks.java under this name, and binds its native methods.
jclass DefineHooks(JavaCalls java, jobject loader, const char* hooks);

// Returns the code of a pool's allocator or buffer with calls of `hooks` in it, or null.
jbyteArray Instrument(JavaCalls java, jbyteArray code, const char* hooks, const char* buffer);

}  // namespace seep::jvm::netty_bytecode
