// Learns what the host's seccomp filters forbid, so that seep never makes a call that would kill
// it. Any thread may call these. They take no lock and do not allocate.
#pragma once

#include <linux/filter.h>

#include "interpose/platform/used_calls.h"

namespace seep::sandbox {

// Returns seep's calls that a filter would kill for. The host has yet to install it, so the pointer
// may be wrong.
CallSet Examine(const sock_fprog* filter);

// From now on Syscall() fails for these.
void Forbid(const CallSet& calls);

// Does both for the filters that the process has inherited, once. Those cannot be read, so a child
// process tries each call. Call it early, while the process is small.
void ExamineInherited();
// Most filters forbid perf_event_open, and the kernel logs each child that dies. So that call is
// tried only here, once it is wanted.
void ExamineInheritedForCounters();

bool Allows(Purpose purpose);

}  // namespace seep::sandbox
