// Tells whether a seccomp filter that the host is about to install would kill it for one of seep's
// system calls. Takes no lock and does not allocate.
#pragma once

#include <linux/filter.h>

#include <span>

namespace seep {

// A filter that merely makes calls fail is no danger.
// This one forbids the calls that seep can do without, and returns whether that is enough.
bool AdaptToSandbox(const sock_fprog* filter);
bool EndangersAttach(std::span<const sock_filter> filter);

// Sampling CPU time makes further calls. The first is about the filters that AdaptToSandbox() saw.
bool SandboxForbidsCpuSampling();
bool EndangersCpuSampling(std::span<const sock_filter> filter);

}  // namespace seep
