// Tells without JVMTI whether a library has been loaded, on JDK 21 and later.
#pragma once

#include "jvm/vm/java_calls.h"

namespace seep::jvm {

// Returns whether a package whose name has this part is known to a class loader that some thread
// uses, or to a parent of one.
bool IsPackageLoaded(JavaCalls java, const char* part);

}  // namespace seep::jvm
