// Tests the frame walker on a JVM that is newer than those whose frames are known.
#pragma once

#include "jvm/vm/java_calls.h"
#include "jvm/vm/vm_layout.h"

namespace seep::jvm {

// Returns whether the layout gives the methods and lines of a known stack, both interpreted and
// compiled. Call it on a Java thread during a recording. It takes as long as the JIT does.
bool PassesSelfCheck(JavaCalls java, const VmLayout& layout);

}  // namespace seep::jvm
