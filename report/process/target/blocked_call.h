// The system call in which a thread of another process is blocked, as /proc shows it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace seep {

struct SystemCall {
  long number = -1;  // negative if the thread was not in a system call
  std::array<uint64_t, 6> arguments{};
  long result = 0;
};

struct BlockedCall : SystemCall {
  uint64_t sp = 0;
  uint64_t pc = 0;  // after the call
};

// Returns nothing for a thread that is running.
std::optional<BlockedCall> ReadBlockedCall(int thread);

}  // namespace seep
