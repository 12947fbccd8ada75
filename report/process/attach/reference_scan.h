// Asks a running process to scan its memory for references.
#pragma once

#include "report/process/attach/live_recording.h"

namespace seep {

// Has the process scan its memory, and returns whether it answered. A JVM is first asked for a
// collection, so that garbage is not taken for a leak.
bool CollectAndScan(const Target& target, LiveRecording& recording);

}  // namespace seep
