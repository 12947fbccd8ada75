#include "interpose/session/background_thread.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include "interpose/base/reentry_guard.h"
#include "interpose/format/control.h"

namespace seep {

constinit BackgroundThread background_thread;

namespace {

constexpr uint64_t kWaitSlice = 40 * kMillisecond;

// The C library takes the host's static thread-local storage out of the stack, however large that
// is. So if it refuses the first size, the second is tried.
constexpr std::array<size_t, 2> kStackSizes = {256 << 10, 64 << 20};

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

void* BackgroundThread::Run(void* self) {
  auto& thread = *static_cast<BackgroundThread*>(self);
  const ReentryGuard guard;
  thread.id_ = ThreadId();
  Syscall(SYS_prctl, PR_SET_NAME, format::kThreadName);
  thread.body_();
  thread.end_nanos_ = MonotonicNanos();
  thread.is_running_ = false;
  thread.requests.Acknowledge(~0U);
  return nullptr;
}

int BackgroundThread::Launch(void (*body)(), int signal) {
  body_ = body;
  signal_ = signal;
  return Relaunch();
}

int BackgroundThread::Relaunch() {
  const ReentryGuard guard;
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  if (signal_ != 0) sigdelset(&blocked, signal_);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);

  pid_ = ProcessId();
  is_running_ = true;
  int error = EINVAL;
  for (const size_t stack_size : kStackSizes) {
    if (error != EINVAL) break;
    pthread_attr_t attributes;
    pthread_t thread{};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    error = pthread_create(&thread, &attributes, Run, this);
    pthread_attr_destroy(&attributes);
  }
  if (error != 0) is_running_ = false;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return error;
}

bool BackgroundThread::Ask(Requests::Bit request, uint64_t timeout) {
  requests.Post(request);
  return Await(request, timeout);
}

bool BackgroundThread::Await(Requests::Bit request, uint64_t timeout_nanos) {
  Timeout timeout(requests, timeout_nanos);
  for (uint32_t pending = requests.pending; (pending & request) != 0 && is_running_;
       pending = requests.pending) {
    if (timeout.IsOver()) return false;
    FutexWait(requests.pending, pending, kWaitSlice);
  }
  return true;
}

// The thread is detached, so only the kernel can tell. The C library has its stack back by then.
bool BackgroundThread::AwaitExit() {
  // The id of a thread that ended long ago may since have gone to one of the host's.
  if (!is_running_ && MonotonicNanos() > end_nanos_ + kSecond) id_ = 0;
  Timeout timeout(requests, kTimeout);
  while (is_running_ || (id_ != 0 && Syscall(SYS_tgkill, ProcessId(), id_.load(), 0) == 0)) {
    if (timeout.IsOver()) return !is_running_;
    SleepNanos(50 * kMicrosecond);
  }
  id_ = 0;
  return true;
}

bool BackgroundThread::Suspend() {
  if (!suspension_.Acquire()) return false;
  if (!is_running_ || !Ask(Requests::kSuspend)) {
    requests.pending &= ~Requests::kSuspend;
    suspension_.Release();
    return false;
  }
  AwaitExit();
  return true;
}

void BackgroundThread::EndSuspension(bool relaunches) {
  if (relaunches) Relaunch();
  suspension_.Release();
}

void BackgroundThread::ResetAfterFork() {
  requests.pending = 0;
  requests.ticked_marks = 0;
  requests.has_main_thread_ended = false;
  requests.idle_until = 0;
  id_ = 0;
  is_running_ = false;
  suspension_.ResetAfterFork();
  snapshot_lock.ResetAfterFork();
}

}  // namespace seep
