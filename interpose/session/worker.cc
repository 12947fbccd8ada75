#include "interpose/session/worker.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/clock.h"
#include "interpose/base/platform/stack_switch.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/base/safe_point.h"
#include "interpose/base/sandbox.h"
#include "interpose/base/signal_block.h"
#include "interpose/format/control.h"
#include "interpose/session/interrupted_host.h"
#include "interpose/sources/cpu/platform/timer_signal.h"

namespace seep {

constinit Worker worker;

namespace {

constexpr uint64_t kLongestWait = 40 * kMillisecond;

// A slice ends at the first Pause() after its length.
constexpr uint64_t kShortestSlice = kMillisecond;
constexpr uint64_t kLongestSlice = 4 * kMillisecond;
constexpr uint64_t kRestBetweenSlices = 4 * kMillisecond;
constexpr uint64_t kFirstSliceAfter = 20 * kMillisecond;

constexpr size_t kStackBytes = 256 << 10;

// The C library takes the host's static thread-local storage out of the stack, however large that
// is. So if it refuses the first size, the second is tried.
constexpr std::array<size_t, 2> kStackSizes = {kStackBytes, 64 << 20};

// A timeout that starts anew while the scan at the end gets on, since that takes as long as the
// process is large.
class Timeout {
 public:
  Timeout(const Requests& requests, uint64_t nanos) : requests_(requests), nanos_(nanos) {}

  bool IsOver() {
    const uint32_t steps = requests_.scan_steps;
    if (std::exchange(steps_, steps) != steps) since_ = MonotonicNanos();
    return MonotonicNanos() > since_ + nanos_;
  }

 private:
  const Requests& requests_;
  uint64_t nanos_;
  uint64_t since_ = MonotonicNanos();
  uint32_t steps_ = requests_.scan_steps;
};

}  // namespace

void Worker::RunBody() {
  has_ended_ = !body_();
  end_nanos_ = MonotonicNanos();
  takes_slices_ = false;
  is_running_ = false;
  // A suspended worker serves the other requests when it is back.
  requests.Acknowledge(has_ended_ ? ~0U : Requests::kSuspend);
}

void* Worker::RunThread(void*) {
  const ReentryGuard guard;
  worker.id_ = seep::ThreadId();
  Syscall(SYS_prctl, PR_SET_NAME, format::kThreadName);
  timer_signal::PrepareOnOwnThread();
  worker.RunBody();
  return nullptr;
}

void Worker::RunCoroutine() {
  worker.RunBody();
  for (;;) seep_switch_stack(&worker.slices_.worker, worker.slices_.host);
}

int Worker::StartThread() {
  if (!sandbox::Allows(Purpose::kThread)) return EPERM;
  const ReentryGuard guard;
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  if (signal_ != 0) sigdelset(&blocked, signal_);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);

  int error = EINVAL;
  for (const size_t stack_size : kStackSizes) {
    if (error != EINVAL) break;
    pthread_attr_t attributes;
    pthread_t thread{};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    error = pthread_create(&thread, &attributes, RunThread, nullptr);
    pthread_attr_destroy(&attributes);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return error;
}

int Worker::Launch(Body body, int signal, Mode mode) {
  body_ = body;
  signal_ = signal;
  return Relaunch(mode);
}

int Worker::Relaunch(Mode mode) {
  pid_ = ProcessId();
  is_running_ = true;
  has_ended_ = false;
  if (mode == Mode::kThread && StartThread() == 0) return 0;

  if (slices_.stack == nullptr) slices_.stack = static_cast<char*>(arena::MapSparse(kStackBytes));
  if (slices_.stack == nullptr) {
    is_running_ = false;
    has_ended_ = true;
    return ENOMEM;
  }
  // A child that soon exits or calls exec never needs a slice.
  slices_.due = MonotonicNanos() + kFirstSliceAfter;
  slices_.pending = 0;
  slices_.worker = nullptr;
  takes_slices_ = true;
  return 0;
}

bool Worker::IsHostAtSafePoint() {
  Slices& slices = worker.slices_;
  if (slices.safety == Safety::kUnknown)
    slices.safety = IsOutsideSystemLibraries(slices.interrupted) ? Safety::kSafe : Safety::kUnsafe;
  return slices.safety == Safety::kSafe;
}

// Returns false if another thread is running one.
[[gnu::noinline]] bool Worker::RunSlice(uint64_t nanos, Safety safety, bool is_for_ticks) {
  const SignalBlock no_signals;
  const ReentryGuard guard;
  if (!slices_.lock.TryAcquire()) return false;
  // Long work that has been paused must not go on in a slice for ticks.
  if (takes_slices_ && (!is_for_ticks || slices_.is_idle || slices_.worker == nullptr)) {
    CaptureRegisters(slices_.interrupted);
    slices_.is_for_ticks = is_for_ticks;
    slices_.safety = safety;
    slices_.end = MonotonicNanos() + nanos;
    safe_point_test = IsHostAtSafePoint;
    if (slices_.worker == nullptr) {
      seep_start_stack(&slices_.host, slices_.stack + kStackBytes, RunCoroutine);
    } else {
      seep_switch_stack(&slices_.host, slices_.worker);
    }
    safe_point_test = nullptr;
    if (!takes_slices_) Syscall(SYS_madvise, slices_.stack, kStackBytes, MADV_DONTNEED);
  }
  slices_.lock.Release();
  return true;
}

// A host that seldom comes by gets longer slices, so that long work still ends.
void Worker::RunSliceIfDue(bool is_for_ticks) {
  const uint64_t now = MonotonicNanos();
  const uint64_t due = slices_.due;
  if ((now < due && requests.pending == slices_.pending) || ReentryGuard::Inside() || !IsRunning())
    return;
  RunSlice(std::clamp((now - std::min(now, due)) / 8, kShortestSlice, kLongestSlice),
           Safety::kUnknown, is_for_ticks);
}

bool Worker::Nudge() {
  if (!TakesSlices() || !IsRunning()) return false;
  if (ReentryGuard::Inside()) return true;
  if (slices_.is_idle || slices_.worker == nullptr) requests.Post(Requests::kNudge);
  RunSlice(kLongestSlice, Safety::kSafe);
  return TakesSlices() && !slices_.is_idle;
}

void Worker::Yield(uint32_t pending, uint64_t nanos, bool is_idle) {
  slices_.due = MonotonicNanos() + nanos;
  slices_.pending = pending;
  slices_.is_idle = is_idle;
  seep_switch_stack(&slices_.worker, slices_.host);
}

bool Worker::Idle(uint32_t pending, uint64_t nanos) {
  if (!TakesSlices()) return FutexWait(requests.pending, pending, nanos);
  if (requests.pending == pending) Yield(pending, nanos, true);
  return requests.pending != pending;
}

bool Worker::Pause() {
  if (!TakesSlices() || MonotonicNanos() < slices_.end) return false;
  const clock::UnmeteredScope host_runs;
  Yield(requests.pending, kRestBetweenSlices, false);
  return true;
}

void Worker::AwaitSettledTables() {
  if (!TakesSlices() || !slices_.is_for_ticks) return;
  const clock::UnmeteredScope host_runs;
  Yield(requests.pending, 0, false);
}

bool Worker::Ask(Requests::Bit request, uint64_t timeout) {
  requests.Post(request);
  return Await(request, timeout);
}

bool Worker::Await(Requests::Bit request, uint64_t timeout_nanos, Safety safety) {
  Timeout timeout(requests, timeout_nanos);
  for (uint32_t pending = requests.pending; (pending & request) != 0 && !has_ended_;
       pending = requests.pending) {
    if (timeout.IsOver()) return false;
    if (!TakesSlices()) {
      FutexWait(requests.pending, pending, kLongestWait);
    } else if (!RunSlice(kShortestSlice, safety)) {
      FutexWait(requests.pending, pending, kShortestSlice);
    }
  }
  return true;
}

// The thread is detached, so only the kernel can tell. The C library has its stack back by then.
bool Worker::AwaitExit() {
  // The id of a thread that ended long ago may since have gone to one of the host's.
  if (!is_running_ && MonotonicNanos() > end_nanos_ + kSecond) id_ = 0;
  Timeout timeout(requests, kTimeout);
  while (is_running_ || slices_.lock.held() ||
         (id_ != 0 && Syscall(SYS_tgkill, ProcessId(), id_.load(), 0) == 0)) {
    if (timeout.IsOver()) return !is_running_;
    if (!TakesSlices() || !RunSlice(kShortestSlice, Safety::kUnknown))
      SleepNanos(50 * kMicrosecond);
  }
  id_ = 0;
  return true;
}

bool Worker::Abandon() {
  if (!TakesSlices() || !slices_.lock.TryAcquire()) return false;
  const bool took_slices = takes_slices_.exchange(false);
  if (took_slices) {
    is_running_ = false;
    has_ended_ = true;
  }
  slices_.lock.Release();
  return took_slices;
}

bool Worker::Suspend() {
  if (!suspension_.Acquire()) return false;
  if (!is_running_ || !Ask(Requests::kSuspend)) {
    requests.pending &= ~Requests::kSuspend;
    suspension_.Release();
    return false;
  }
  AwaitExit();
  return true;
}

void Worker::Resume(Mode mode) {
  if (!has_ended_) Relaunch(mode);
  suspension_.Release();
}

void Worker::ResetAfterFork() {
  requests.pending = 0;
  requests.ticked_marks = 0;
  requests.has_main_thread_ended = false;
  requests.idle_until = 0;
  id_ = 0;
  is_running_ = false;
  has_ended_ = true;
  takes_slices_ = false;
  safe_point_test = nullptr;
  slices_.lock.ResetAfterFork();
  suspension_.ResetAfterFork();
  snapshot_lock.ResetAfterFork();
}

}  // namespace seep
