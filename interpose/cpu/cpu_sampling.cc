#include "interpose/cpu/cpu_sampling.h"

#include <pthread.h>

#include <cerrno>
#include <optional>
#include <utility>

#include "interpose/base/reentry_guard.h"
#include "interpose/base/sandbox.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"
#include "interpose/cpu/cpu_recorder.h"
#include "interpose/cpu/signal_glibc.h"
#include "interpose/cpu/thread_timers.h"

namespace seep::cpu_sampling {
namespace {

// Sweeps take at most this share of a core: one part in so many.
constexpr uint64_t kRestPerSweep = 500;

constinit Lock lock;
constinit std::atomic<bool> is_on{false};
constinit std::atomic<uint64_t> period{0};
constinit ThreadTimers timers;
constinit Filter filter;
constinit std::atomic<bool> has_filter{false};
constinit std::atomic<uint32_t> filtering{0};
constinit std::optional<pthread_key_t> end_key;
constinit uint64_t next_sweep = 0;
constinit uint64_t last_sweep = 0;
constinit std::atomic<uint64_t> nanos_before = 0;  // in earlier spells of sampling
constinit std::atomic<uint64_t> clock_at_start = 0;
constinit thread_local bool is_blocked_for_fork = false;

int ThreadId() { return static_cast<int>(Syscall(SYS_gettid)); }

bool Warn(std::string_view sentence) {
  texts::Intern(format::TextKind::kWarning, {"cpu_sampling:", sentence});
  return false;
}

bool IsAccepted() {
  if (!has_filter) return true;
  ++filtering;
  const int saved_errno = errno;
  const bool is_accepted = has_filter && filter.accepts(filter.argument) != 0;
  errno = saved_errno;
  --filtering;
  return is_accepted;
}

void OnSignal(const mcontext_t& interrupted, uint64_t periods) {
  if (IsOn() && IsAccepted()) cpu_recorder::Record(interrupted, periods, period);
}

void ThreadEnded(void*) {
  const ReentryGuard guard;
  if (!IsOn()) return;
  if (const Holding holding(lock); holding) timers.Remove(ThreadId());
}

bool CountsAgree() {
  const uint64_t threads = CountThreads();
  return threads == 0 || threads == timers.size();
}

void Sweep() {
  const uint64_t start = ThreadCpuNanos();
  timers.Sweep();
  last_sweep = MonotonicNanos();
  next_sweep = last_sweep + (ThreadCpuNanos() - start) * kRestPerSweep;
  if (timers.has_left_out_threads()) {
    Warn(
        "The CPU time of some threads is not sampled, since the kernel gave them no timer. Each "
        "takes one of the user's pending signals, of which seep leaves half: see ulimit -i.");
  }
}

}  // namespace

bool Start(uint64_t period_nanos) {
  const Holding holding(lock);
  if (!holding) return false;
  if (IsOn()) return true;
  if (sandbox::ForbidsCpuSampling()) {
    return Warn("CPU time is not sampled, since the program's seccomp sandbox forbids timers.");
  }
  if (!cpu_signal::Install(OnSignal)) {
    return Warn("CPU time is not sampled, since seep cannot handle signal 33 in this process.");
  }
  pthread_key_t key{};
  if (!end_key && pthread_key_create(&key, ThreadEnded) == 0) end_key = key;
  period = period_nanos;
  clock_at_start = ProcessCpuNanos();
  is_on = true;
  recorder::SetSource(format::Event::kCpu, true);
  timers.Begin(period_nanos);
  timers.Add(ProcessId());  // also without /proc
  Sweep();
  return true;
}

void FollowThreads() {
  if (!IsOn()) return;
  const Holding holding(lock);
  const uint64_t now = MonotonicNanos();
  if (!holding || !IsOn() || now < next_sweep) return;
  if (now > last_sweep + kSecond || !CountsAgree()) Sweep();
}

void Stop() {
  if (!IsOn()) return;
  const Holding holding(lock);
  if (!holding || !is_on.exchange(false)) return;
  timers.End();
  cpu_signal::Uninstall();
  nanos_before += ProcessCpuNanos() - clock_at_start;
  recorder::SetSource(format::Event::kCpu, false);
}

bool IsOn() { return is_on.load(std::memory_order_acquire); }

void SetFilter(const Filter& new_filter) {
  has_filter = false;
  const uint64_t deadline = MonotonicNanos() + kSecond;
  for (uint32_t count = 0; (count = filtering) != 0 && MonotonicNanos() < deadline;) {
    FutexWait(filtering, count, kMillisecond);
  }
  if (new_filter.accepts == nullptr) return;
  filter = new_filter;
  has_filter = true;
}

void ThreadBegan() {
  if (!IsOn()) return;
  const ReentryGuard guard;
  if (end_key) pthread_setspecific(*end_key, &end_key);
  if (const Holding holding(lock); holding && IsOn()) timers.Add(ThreadId());
}

uint64_t ProcessNanos() { return nanos_before + (IsOn() ? ProcessCpuNanos() - clock_at_start : 0); }

void BeforeFork() {
  is_blocked_for_fork = IsOn();
  if (is_blocked_for_fork) cpu_signal::SetBlocked(true);
}

void AfterFork() {
  if (std::exchange(is_blocked_for_fork, false)) cpu_signal::SetBlocked(false);
}

void RestartInChild(bool records) {
  AfterFork();
  lock.ResetAfterFork();
  filtering = 0;
  nanos_before = 0;
  if (!IsOn()) return;
  timers.ResetAfterFork();
  cpu_recorder::ResetAfterFork();
  clock_at_start = 0;
  next_sweep = 0;
  records ? timers.Add(ThreadId()) : Stop();
}

void Forget() {
  nanos_before = 0;
  cpu_recorder::Forget();
}

}  // namespace seep::cpu_sampling
