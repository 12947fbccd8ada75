// The worker writes the recording; lifecycle.h says what it runs. This class gives it time to run,
// in one of two ways.
//
// Beside a host with several threads it has a thread of its own, which blocks all signals but the
// one for snapshots. A host with one thread would notice a second in many ways, so there the worker
// is a coroutine: the hooks lend it the host's thread for short slices, with signals blocked. Its
// code is the same in both, since between two slices it is like a thread that is not scheduled.
// Only it must not keep the address of a thread-local variable, such as errno, across Idle() or
// Pause().
#pragma once

#include <atomic>
#include <cstdint>

#include "interpose/base/lock.h"
#include "interpose/base/system.h"
#include "interpose/session/requests.h"
#include "unwinder/platform/registers.h"

namespace seep {

class Worker {
 public:
  enum class Mode { kSlices, kThread };
  // Whether the caller is known to be outside libc, the loader and the allocator.
  enum class Safety { kUnknown, kSafe, kUnsafe };

  // It returns true if it has only been suspended.
  using Body = bool (*)();

  static constexpr uint64_t kTimeout = 3 * kSecond;

  // The host's threads call those from here on. None waits for a thread for more than a few
  // seconds.

  // Has `body` run under a ReentryGuard, in slices if no thread can be had. A thread takes `signal`
  // if the host blocks that. Returns 0 or an errno.
  int Launch(Body body, int signal, Mode mode);
  // The same again, once the last run is over.
  int Relaunch(Mode mode);

  // This is true also during a suspension. It is false in a child of vfork or of a raw clone, which
  // sees its parent's memory.
  bool IsRunning() const { return !has_ended_ && pid_ == ProcessId(); }
  // It needs no system call, and so may be true in such a child.
  bool TakesSlices() const { return takes_slices_.load(std::memory_order_relaxed); }
  // Returns the kernel's id for the worker's thread, or 0 if there is none.
  int ThreadId() const { return IsRunning() && is_running_ && !TakesSlices() ? id_.load() : 0; }

  // Runs a slice if one is due. It keeps errno, and needs little stack.
  void OfferSlice() {
    if (TakesSlices()) RunSliceIfDue(false);
  }
  // The same, while the allocator has a block that the tables have yet to learn of. The slice only
  // writes the ticks that are due, and OfferSlice() should follow soon.
  void OfferSliceForTicks() {
    if (TakesSlices()) RunSliceIfDue(true);
  }
  // Runs a slice at the tool's request. Returns whether more work is waiting.
  bool Nudge();

  // Posts a request, and waits until it is served or the worker has ended. Returns false on
  // timeout.
  bool Ask(Requests::Bit request, uint64_t timeout = kTimeout);
  // The same for a request that has been posted already.
  bool Await(Requests::Bit request, uint64_t timeout = kTimeout, Safety safety = Safety::kUnknown);

  // Waits until the worker has ended, and the kernel no longer knows its thread. Returns false if
  // it is still at work.
  bool AwaitExit();
  // Gives a worker without a thread no more slices, wherever it stands. Returns whether it did.
  bool Abandon();

  // Ends the worker for the time being, and keeps others from doing the same. If it returns true,
  // Resume() must follow.
  [[nodiscard]] bool Suspend();
  void Resume(Mode mode);

  // The child has no worker, but may call Relaunch().
  void ResetAfterFork();

  // The worker itself calls the next three.

  // Waits for that long, or until the requests are no longer `pending`. Returns false on timeout.
  bool Idle(uint32_t pending, uint64_t nanos);
  // Long work calls this often. Returns whether the slice was over, and the host has run meanwhile.
  bool Pause();
  // Ends a slice that is only for ticks. Whatever compares the tables with the process follows it.
  void AwaitSettledTables();

  Requests requests;
  Lock snapshot_lock;  // held by the thread that has its path in `requests`

 private:
  struct Slices {
    Lock lock;  // held while one runs
    char* stack = nullptr;
    void* host = nullptr;
    void* worker = nullptr;  // null until the first slice
    Registers interrupted;
    Safety safety = Safety::kUnknown;
    uint64_t end = 0;
    bool is_idle = false;
    bool is_for_ticks = false;
    // The next is due at this time, or once the requests are no longer these.
    std::atomic<uint64_t> due{0};
    std::atomic<uint32_t> pending{0};
  };

  int StartThread();
  static void* RunThread(void*);
  [[noreturn]] static void RunCoroutine();
  static bool IsHostAtSafePoint();
  void RunBody();
  void RunSliceIfDue(bool is_for_ticks);
  bool RunSlice(uint64_t nanos, Safety safety, bool is_for_ticks = false);
  void Yield(uint32_t pending, uint64_t nanos, bool is_idle);

  Body body_ = nullptr;
  int signal_ = 0;
  std::atomic<int> pid_{0};
  std::atomic<int> id_{0};
  std::atomic<bool> is_running_{false};
  std::atomic<bool> has_ended_{true};  // and is not merely suspended
  std::atomic<bool> takes_slices_{false};
  std::atomic<uint64_t> end_nanos_{0};
  Lock suspension_;
  Slices slices_;
};

extern constinit Worker worker [[gnu::visibility("hidden")]];

}  // namespace seep
