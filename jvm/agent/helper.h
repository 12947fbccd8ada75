// The agent's own Java class, java/seep/Helper.java. Call these on a Java thread.
#pragma once

#include <cstdint>

#include "jvm/vm/java_calls.h"
#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

// Returns the class, or null. It is defined at the first call, and stays for good.
jclass HelperClass(JavaCalls java);

// Gives one of its native methods a body. Returns false on failure.
bool BindHelperMethod(JavaCalls java, const char* name, const char* type, void* function);

// Call it before the JVM starts, or before the next.
void FindThreadIds(const VmStructs& structs);
// Returns the kernel's id of a java.lang.Thread, or 0 if it has ended.
int KernelIdOf(JavaCalls java, jobject thread);

}  // namespace seep::jvm
