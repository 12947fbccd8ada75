// Marks a thread as running seep's own code. What it allocates then is not recorded, and a signal
// handler that interrupts it does not wait for a lock that it holds. Also keeps errno.
#pragma once

#include <cerrno>

namespace seep {

class ReentryGuard {
 public:
  ReentryGuard() : was_inside_(inside_), saved_errno_(errno) { inside_ = true; }
  ReentryGuard(const ReentryGuard&) = delete;
  ReentryGuard& operator=(const ReentryGuard&) = delete;
  ~ReentryGuard() {
    errno = saved_errno_;
    inside_ = was_inside_;
  }

  static bool Inside() { return inside_; }

 private:
  static inline constinit thread_local volatile bool inside_ = false;

  bool was_inside_;
  int saved_errno_;
};

}  // namespace seep
