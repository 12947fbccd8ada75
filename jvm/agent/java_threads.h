// What the recording needs to know about the JVM's platform threads. Call these on a Java thread.
#pragma once

#include <cstdint>

#include "jvm/vm/java_calls.h"

namespace seep::jvm {

// Tells it their full names, of which the kernel keeps 15 bytes.
void ReportThreadNames(JavaCalls java);

// Tells it which of them are in the same wait for a lock as at the last call. Returns whether any
// is.
bool ReportLastingWaits(JavaCalls java, uint32_t generation);

}  // namespace seep::jvm
