// Waits for a condition that can only be polled.
#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace seep {

// Polls the condition, often at first and then less often. Returns whether it came true in time.
template <typename Condition>
bool WaitFor(std::chrono::milliseconds limit, const Condition& condition) {
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > limit) return false;
    std::this_thread::sleep_for(
        std::min<std::chrono::nanoseconds>(waited / 8, std::chrono::milliseconds(10)));
  }
  return true;
}

}  // namespace seep
