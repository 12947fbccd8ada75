#include "interpose/runtime/housekeeper.h"

#include <pthread.h>
#include <sys/prctl.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <utility>

#include "interpose/base/held_file.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/base/system.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"
#include "interpose/cpu/cpu_sampling.h"
#include "interpose/format/control.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/marks.h"
#include "interpose/runtime/rounds.h"
#include "interpose/runtime/timeline.h"

namespace seep::housekeeper {
namespace {

using rounds::desk;
using rounds::Post;
using enum rounds::Request;

constexpr uint64_t kPatience = 3 * kSecond;
constexpr uint64_t kShortPatience = 250 * kMillisecond;
constexpr uint64_t kWaitSlice = 40 * kMillisecond;

// glibc takes the host's static thread-local storage out of this, however large that is.
constexpr std::array<size_t, 2> kStackSizes = {256 << 10, 64 << 20};

constinit Duties duties;
constinit std::atomic<int> thread_id{0};
constinit std::atomic<uint64_t> end_nanos{0};
constinit std::atomic<bool> running{false};
constinit std::atomic<bool> active{false};
constinit std::atomic<bool> keeps_books{false};
constinit std::atomic<int> begin_error{0};
constinit Lock suspension;
constinit Lock snapshotting;
constinit std::optional<pthread_key_t> main_thread_key;

bool InOwnProcess() { return identity.pid == ProcessId(); }

// Runs out only while the housekeeper is not scanning, which takes as long as the process is large.
class Patience {
 public:
  explicit Patience(uint64_t nanos) : nanos_(nanos) {}

  bool IsOver() {
    const uint32_t steps = desk.scan_steps;
    if (std::exchange(steps_, steps) != steps) since_ = MonotonicNanos();
    return MonotonicNanos() > since_ + nanos_;
  }

 private:
  uint64_t nanos_;
  uint64_t since_ = MonotonicNanos();
  uint32_t steps_ = desk.scan_steps;
};

bool Await(rounds::Request request, uint64_t nanos = kPatience) {
  Patience patience(nanos);
  for (uint32_t pending = desk.requests; (pending & request) != 0 && running;
       pending = desk.requests) {
    if (patience.IsOver()) return false;
    FutexWait(desk.requests, pending, kWaitSlice);
  }
  return true;
}

void StopSampling() {
  cpu_sampling::Stop();
  recorder::Stop();
}

int Begin(bool own_table) {
  if (const int error = duties.prepare == nullptr ? 0 : duties.prepare()) return error;
  timeline::Enter(!own_table);
  if (recorder::Wants(format::Event::kCpu)) cpu_sampling::Start(recorder::CpuPeriod());
  if (identity.origin != format::Origin::kFirst || !identity.has_file) return 0;
  if (const int error = timeline::CreateFile()) return error;
  rounds::Tick();
  return 0;
}

void* Run(void*) {
  const ReentryGuard guard;
  thread_id = static_cast<int>(Syscall(SYS_gettid));
  Syscall(SYS_prctl, PR_SET_NAME, format::kThreadName);
  // The last thread to end runs exit(), which has to flush the host's streams.
  const bool own_table = !desk.main_thread_ended && LeaveHostDescriptorTable();
  const bool is_beginning = (desk.requests & kBegin) != 0;
  if (!is_beginning) timeline::Enter(!own_table);
  if (is_beginning) begin_error = Begin(own_table);

  rounds::Request end = duties.prepare != nullptr ? kStop : kFinish;
  if (begin_error == 0) {
    rounds::Acknowledge(kBegin);
    end = rounds::Serve(is_beginning);
  }
  if (end != kSuspend) {
    const bool is_exit = !active.exchange(false) && end == kFinish;
    if (!is_exit || !keeps_books) StopSampling();
  }
  timeline::Leave();
  if (end == kStop) duties.clean_up();
  end_nanos = MonotonicNanos();
  running = false;
  rounds::Acknowledge(~0U);
  return nullptr;
}

// The thread is detached, so only the kernel can tell. glibc has its stack back by then.
bool AwaitEndOfThread() {
  Patience patience(kPatience);
  for (std::atomic<uint32_t> never{0};
       running || (thread_id != 0 && Syscall(SYS_tgkill, ProcessId(), thread_id.load(), 0) == 0);) {
    if (patience.IsOver()) return false;
    FutexWait(never, 0, 50 * kMicrosecond);
  }
  thread_id = 0;
  return true;
}

int Launch() {
  const ReentryGuard guard;
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  if (duties.snapshot_signal != 0) sigdelset(&blocked, duties.snapshot_signal);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  running = true;
  int error = EINVAL;
  for (const size_t stack_size : kStackSizes) {
    if (error != EINVAL) break;
    pthread_attr_t attributes;
    pthread_t thread{};
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    error = pthread_create(&thread, &attributes, Run, nullptr);
    pthread_attr_destroy(&attributes);
  }
  if (error != 0) running = false;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return error;
}

}  // namespace

int Start(const Duties& new_duties) {
  duties = new_duties;
  begin_error = 0;
  desk.requests = kBegin;
  active = true;
  if (const int error = Launch()) {
    active = false;
    return error;
  }
  if (!duties.waits) return 0;
  Await(kBegin);
  return begin_error;
}

bool AwaitRest() {
  // Its id may since have gone to one of the host's threads.
  if (!running && MonotonicNanos() > end_nanos + kSecond) thread_id = 0;
  return !active && (AwaitEndOfThread() || !running);
}

bool Stop() {
  if (!active || !running || !InOwnProcess()) return false;
  Post(kStop);
  AwaitEndOfThread();
  return true;
}

void SecureFile() {
  if (!running || !InOwnProcess()) return;
  Post(kCreateFile);
  Await(kCreateFile);
}

void NoteFork() {
  if (!running || !InOwnProcess()) return;
  Post(kCreateFile);
  Await(kCreateFile, kShortPatience);
}

void AwaitTickAfterMarks() {
  const uint32_t marked = marks::Count();
  const uint64_t deadline = MonotonicNanos() + kShortPatience;
  Post(kTick);
  for (uint32_t ticked = desk.ticked_marks; ticked < marked && running && InOwnProcess();
       ticked = desk.ticked_marks) {
    const uint64_t now = MonotonicNanos();
    if (now >= deadline) return;
    FutexWait(desk.ticked_marks, ticked, deadline - now);
  }
}

void RequestSnapshot() { Post(kSignalled); }

void RunErrand(void (*errand)()) {
  desk.errand = errand;
  Post(kErrand);
}

int Snapshot(std::string_view path) {
  if (!active || !running || !InOwnProcess() || !identity.has_file) return ESRCH;
  const Holding holding(snapshotting);
  // One that timed out may still be reading its path.
  if (!holding || (desk.requests & kSnapshot) != 0) return EBUSY;
  if (desk.snapshot_path.Clear().Append(path).overflowed()) return ENAMETOOLONG;
  desk.snapshot_error = ESRCH;
  Post(kSnapshot);
  return Await(kSnapshot) ? desk.snapshot_error.load() : ETIMEDOUT;
}

bool Suspend() {
  if (!running || !InOwnProcess()) return false;
  if (identity.is_attached) {
    if (const ReentryGuard guard; recorder::Start()) {
      texts::Intern(format::TextKind::kWarning,
                    {"detached:seep had to detach, since the program changed its namespaces or "
                     "capabilities, or its main thread ended."});
    }
    if (!Stop()) AwaitEndOfThread();
    return false;
  }
  if (!suspension.Acquire()) return false;
  bool stopped = running;
  if (stopped) {
    Post(kSuspend);
    stopped = Await(kSuspend);
  }
  if (!stopped) {
    desk.requests &= ~kSuspend;
    suspension.Release();
    return false;
  }
  AwaitEndOfThread();
  return true;
}

void Resume() {
  if (active) Launch();
  suspension.Release();
}

int ThreadId() { return running && InOwnProcess() ? thread_id.load() : 0; }

void WatchMainThread() {
  pthread_key_t key{};
  if (!main_thread_key && pthread_key_create(&key, [](void*) { MainThreadEnded(); }) == 0) {
    main_thread_key = key;
  }
  if (main_thread_key) pthread_setspecific(*main_thread_key, &main_thread_key);
}

void MainThreadEnded() {
  if (desk.main_thread_ended) return;
  const bool suspended = Suspend();
  desk.main_thread_ended = true;
  if (suspended) Resume();
}

void Finish() {
  if (!active || !InOwnProcess() || !active.exchange(false)) return;
  if (running) {
    Post(kFinish);
    Await(kFinish);
  } else {
    // No thread can be made after unshare(CLONE_NEWPID), or at the limit on processes.
    const ReentryGuard guard;
    if (!keeps_books) cpu_sampling::Stop();
    timeline::Enter(true);
    timeline::End(format::EndReason::kExit, false);
    timeline::Leave();
  }
  if (!keeps_books) recorder::Stop();
}

void FinishAbove(const void* frame) {
  if (active && InOwnProcess()) desk.exit_stack = reinterpret_cast<uintptr_t>(frame);
  Finish();
}

void KeepBooksThroughExit(bool keeps) { keeps_books = keeps; }

void FinishAndLeave() {
  const bool had_thread = ThreadId() != 0;
  Finish();
  if (had_thread) AwaitEndOfThread();
}

bool Finished() { return !active; }

void ResetAfterFork(bool records) {
  desk.requests = 0;
  desk.ticked_marks = 0;
  desk.main_thread_ended = false;
  thread_id = 0;
  running = false;
  active = records;
  suspension.ResetAfterFork();
  snapshotting.ResetAfterFork();
}

// glibc has just put the parent's stacks into its cache, so this does not allocate. That matters
// with tcmalloc, whose locks a child may find held.
void LaunchInChild() { Launch(); }

}  // namespace seep::housekeeper
