// Tells the worker whether it may call into the host's allocator or the loader. On a thread of its
// own it always may. On a thread of the host, it may have interrupted one of those.
#pragma once

#include <atomic>

namespace seep {

// This is set while the worker runs on a thread of the host.
inline constinit std::atomic<bool (*)()> safe_point_test{nullptr};

inline bool IsOnHostThread() { return safe_point_test.load() != nullptr; }

inline bool IsAtSafePoint() {
  const auto test = safe_point_test.load();
  return test == nullptr || test();
}

}  // namespace seep
