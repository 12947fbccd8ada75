// Marks a thread as running seep's own code. What it allocates then is not recorded, and a signal
// handler that interrupts it does not wait for a lock that it holds. It also keeps errno and the
// floating-point state, in which the host may have turned on traps.
#pragma once

#include <atomic>
#include <cerrno>
#include <cstdint>

#include "interpose/platform/cpu.h"

namespace seep {

class ReentryGuard {
 public:
  ReentryGuard() : was_inside_(inside_), saved_errno_(errno) {
    // The thread is counted first, so that a signal handler that finds it inside can rely on that.
    if (!was_inside_) ++threads_inside_;
    inside_ = true;
    if (!was_inside_) floating_point_ = ExchangeFloatingPoint(kDefaultFloatingPoint);
  }
  ReentryGuard(const ReentryGuard&) = delete;
  ReentryGuard& operator=(const ReentryGuard&) = delete;
  ~ReentryGuard() {
    errno = saved_errno_;
    if (!was_inside_) ExchangeFloatingPoint(floating_point_);
    inside_ = was_inside_;
    if (!was_inside_) --threads_inside_;
  }

  static bool Inside() { return inside_; }

  // A session is touched only under a guard, so this tells when its memory can be given back.
  static uint32_t ThreadsInside() { return threads_inside_; }
  static void ResetAfterFork() { threads_inside_ = inside_ ? 1 : 0; }

 private:
  static inline constinit thread_local volatile bool inside_ = false;

  static inline constinit std::atomic<uint32_t> threads_inside_{0};

  bool was_inside_;
  int saved_errno_;
  FloatingPointState floating_point_ = 0;
};

}  // namespace seep
