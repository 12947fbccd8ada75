// Says what a thread that is blocked in a system call is waiting for.
#pragma once

#include <array>
#include <string_view>

#include "interpose/base/threads.h"

namespace seep {

enum class ThreadState { kRunning, kWaiting, kSleeping, kPolling, kInputOutput, kInKernel };

inline constexpr auto kThreadStateNames =
    std::to_array<std::string_view>({"running", "waiting for a lock or condition", "sleeping",
                                     "polling", "reading or writing", "blocked in the kernel"});

ThreadState StateOf(const ThreadActivity& activity);

}  // namespace seep
