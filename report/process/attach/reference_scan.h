// A scan for references that the user has asked for, in a process that is running.
#pragma once

#include "report/process/attach/live_recording.h"

namespace seep {

// A JVM is first asked for a collection, so that garbage is not taken for a leak. Returns whether
// the process answered.
bool CollectAndScan(const Target& target, LiveRecording& recording);

}  // namespace seep
