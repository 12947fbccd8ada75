// What the host's seccomp filters forbid, as far as seep saw them being installed. Filters are
// never removed and a child inherits them, so this outlasts recordings and forks. Any thread may
// call these. They take no lock and do not allocate.
#pragma once

#include <linux/filter.h>

namespace seep::sandbox {

// Notes what a filter forbids, before the host installs it. Returns whether recording can go on
// under it.
bool Admit(const sock_fprog* filter);

// `call` is one of kOptionalCalls.
bool Forbids(long call);
bool ForbidsCpuSampling();

}  // namespace seep::sandbox
