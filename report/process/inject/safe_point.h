// Tells whether a thread can call into libc from where it was stopped. Inside malloc, the loader or
// fork it holds their locks, or has left their lists half changed.
#pragma once

#include <sys/types.h>

#include "report/process/inject/remote_modules.h"

namespace seep {

enum class Safety {
  kUnsafe,
  // It is in dlopen, but only looks for a file. It can start a thread, which then waits its turn.
  kForStartingThread,
  // Its innermost frames are fine, and the outer ones cannot be seen.
  kProbablySafe,
  kSafe,
};

Safety SafetyAt(RemoteModules& modules, const Registers& registers);

}  // namespace seep
