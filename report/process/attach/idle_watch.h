// Keeps the recording of a single-threaded process current, from outside. Such a process writes
// nothing while it is blocked, or computes without a call that seep hooks; yet it may be growing.
#pragma once

#include <chrono>
#include <optional>

#include "report/process/attach/live_recording.h"

namespace seep {

class IdleWatch {
 public:
  // `age` is how long the process has been recorded for already.
  explicit IdleWatch(const Target& target, std::chrono::duration<double> age = {});

  // Call it a few times a second. It nudges the process if its recording has fallen behind.
  void Poll();

 private:
  using Clock = std::chrono::steady_clock;

  // Both go by the time since they were last called.
  bool HasWritten();
  bool HasRunInKernel();

  Target target_;
  std::optional<LiveRecording> recording_;
  Clock::time_point start_;
  Clock::time_point next_poll_;
  Clock::time_point written_ = Clock::now();
  off_t size_ = 0;
  std::optional<uint64_t> system_ticks_;
  uint64_t highest_kib_ = 0;
};

}  // namespace seep
