// Runs a seccomp filter on seep's system calls, to learn which of them the kernel would kill the
// process for. A filter that only makes a call fail is no danger. Nothing here locks or allocates.
#pragma once

#include <linux/filter.h>

#include <span>

#include "interpose/platform/used_calls.h"

namespace seep {

CallSet FatalCalls(std::span<const sock_filter> filter);

}  // namespace seep
