// seep's one thread, which writes the recording. It blocks all signals but the one for snapshots.
// This class starts it and waits for it; lifecycle.h says what it runs.
//
// The host's threads call these. None waits for more than a few seconds, whatever the disk does.
#pragma once

#include <atomic>
#include <cstdint>

#include "interpose/base/lock.h"
#include "interpose/base/system.h"
#include "interpose/session/requests.h"

namespace seep {

class BackgroundThread {
 public:
  static constexpr uint64_t kTimeout = 3 * kSecond;

  // Starts a thread that runs `body` under a ReentryGuard. It takes `signal` if the host blocks
  // that. Returns 0 or an errno.
  int Launch(void (*body)(), int signal);
  // Starts another thread like the last, which must be gone.
  int Relaunch();

  // This is false in a child of vfork or of a raw clone, which sees its parent's memory.
  bool IsRunning() const { return is_running_ && pid_ == ProcessId(); }
  // Returns the kernel's id for the thread, or 0 if there is none.
  int Id() const { return IsRunning() ? id_.load() : 0; }

  // Posts a request, and waits until it is served or the thread has ended. Returns false on
  // timeout.
  bool Ask(Requests::Bit request, uint64_t timeout = kTimeout);
  // The same for a request that has been posted already.
  bool Await(Requests::Bit request, uint64_t timeout = kTimeout);

  // Waits until the kernel no longer knows the thread. Returns false if it is still at work.
  bool AwaitExit();

  // Ends the thread for the time being, and keeps others from doing the same. If it returns true,
  // EndSuspension() must follow.
  [[nodiscard]] bool Suspend();
  void EndSuspension(bool relaunches);

  // The child has no thread, but may call Relaunch().
  void ResetAfterFork();

  Requests requests;
  Lock snapshot_lock;  // held by the thread that has its path in `requests`

 private:
  static void* Run(void* self);

  void (*body_)() = nullptr;
  int signal_ = 0;
  std::atomic<int> pid_{0};
  std::atomic<int> id_{0};
  std::atomic<bool> is_running_{false};
  std::atomic<uint64_t> end_nanos_{0};
  Lock suspension_;
};

extern constinit BackgroundThread background_thread;

}  // namespace seep
