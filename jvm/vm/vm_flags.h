// HotSpot's flags: those that seep reads, and the one that it changes.
#pragma once

#include "jvm/vm/vm_structs.h"

namespace seep::jvm {

void FindFlags(const VmStructs& structs);

// Has the compilers record the method and line of every instruction, and not only of safepoints.
// The code that they make stays the same. Returns whether they did so before.
bool RecordAllPositions();
void RestoreFlags();

bool ChecksJniCalls();  // as under -Xcheck:jni
bool OnlyInterprets();  // as under -Xint
bool UsesCompressedOops();

// The others collect only in pauses. The JVM has chosen by the time that it has a heap.
enum class Collector { kG1, kZ, kShenandoah, kCms, kOther };
Collector CollectorInUse();
bool UsesGenerationalZgc(int release);
bool UsesGenerationalShenandoah();

}  // namespace seep::jvm
