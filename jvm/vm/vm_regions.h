// Where the JVM keeps its heap and its compiled code, for the ledger.
#pragma once

#include "jvm/vm/recorder.h"
#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

// Works before the JVM is created: each region appears once the JVM has reserved it.
void StartRegions(const VmStructs& structs);

}  // namespace seep::jvm
