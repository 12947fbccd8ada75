// Runs a seccomp filter on seep's system calls, to learn whether the kernel would kill the process
// for one of them. A filter that only makes a call fail is no danger. Nothing here locks or
// allocates.
#pragma once

#include <linux/filter.h>

#include <array>
#include <span>

#include "interpose/platform/syscall.h"

namespace seep {

// The system calls that a recording can do without.
inline constexpr auto kOptionalCalls =
    std::to_array<int>({SYS_capget, SYS_faccessat, SYS_sched_yield, SYS_unshare, SYS_fchmod,
                        SYS_getdents64, SYS_geteuid, kMemfdCreate, SYS_renameat, SYS_unlinkat});

bool IsFatal(std::span<const sock_filter> filter, std::span<const int> calls);

// Each asks the same about the calls that its activity cannot do without.
bool EndangersRecording(std::span<const sock_filter> filter);
bool EndangersAttach(std::span<const sock_filter> filter);
bool EndangersCpuSampling(std::span<const sock_filter> filter);

}  // namespace seep
