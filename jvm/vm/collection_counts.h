// Counts a JVM's collections from what HotSpot keeps in memory, at start-up and after an attach.
// The worker reads it at each tick, with no lock and no call into the JVM.
//
// A collection is full if it has cleared references across the whole heap, in one pause or in a
// concurrent cycle, and it counts only once it has done so. Garbage that outlasts such a collection
// is called a leak, so where the evidence is unclear, the count is too low.
#pragma once

#include "jvm/vm/recorder.h"
#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

// Needs no JVM yet. Returns false if this one does not say where its counts are.
bool WatchCollections(const VmStructs& structs);

// At its exit, a JVM abandons the cycle that is under way, and notes it as if it had finished.
void DistrustLaterCycles();

}  // namespace seep::jvm
