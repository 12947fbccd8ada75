#include "interpose/sources/cpu/cpu_source.h"

#include <utility>

#include "interpose/base/reentry_guard.h"
#include "interpose/base/sandbox.h"
#include "interpose/base/system.h"
#include "interpose/sources/cpu/platform/timer_signal.h"
#include "interpose/sources/cpu/signal_stack.h"

namespace seep {
namespace {

// Searching for threads takes at most one part in this many of a core.
constexpr uint64_t kWaitPerSearch = 500;

// The source that is sampling. The signal handler has no other way to find it.
constinit std::atomic<CpuSource*> sampling_source{nullptr};

constinit thread_local bool is_blocked_for_fork = false;

}  // namespace

bool CpuSource::IsSampling() { return sampling_source.load(std::memory_order_acquire) != nullptr; }

void CpuSource::BlockForFork() {
  is_blocked_for_fork = IsSampling();
  if (is_blocked_for_fork) timer_signal::SetBlocked(true);
}

void CpuSource::UnblockAfterFork() {
  if (std::exchange(is_blocked_for_fork, false)) timer_signal::SetBlocked(false);
}

bool CpuSource::IsAccepted() {
  if (!has_filter_) return true;
  ++threads_in_filter_;
  const bool is_accepted = has_filter_ && filter_.accepts(filter_.argument) != 0;
  --threads_in_filter_;
  return is_accepted;
}

void CpuSource::OnSignal(const mcontext_t& interrupted, uint64_t periods) {
  const bool is_inside_seep = ReentryGuard::Inside();
  const ReentryGuard guard;
  CpuSource* source = sampling_source;
  if (source == nullptr || !source->IsAccepted()) return;
  source->recorder_.Record({interrupted, periods, periods * source->period_nanos_, is_inside_seep});
}

void CpuSource::FindThreads() {
  const uint64_t start = ThreadCpuNanos();
  timers_.Sweep();
  last_search_ = MonotonicNanos();
  next_search_ = last_search_ + (ThreadCpuNanos() - start) * kWaitPerSearch;
  if (!timers_.has_left_out_threads()) return;
  collector_.Warn(
      {"cpu_sampling:The CPU time of some threads is not sampled, since the kernel gave them no "
       "timer. Each timer counts against the limit on pending signals, of which seep uses at most "
       "half: raise ulimit -i."});
}

bool CpuSource::StartSampling(uint64_t period_nanos) {
  const LockGuard guard(lock_);
  if (!guard) return false;
  if (IsSampling()) return true;
  const char* obstacle =
      !sandbox::Allows(Purpose::kCpuSampling) ? "the program's seccomp sandbox forbids timers"
      : !timer_signal::Install(OnSignal)      ? "seep cannot handle signal 33 in this process"
                                              : nullptr;
  if (obstacle != nullptr) {
    collector_.Warn({"cpu_sampling:CPU time is not sampled, since ", obstacle, "."});
    return false;
  }

  period_nanos_ = period_nanos;
  nanos_at_start_ = ProcessCpuNanos();
  sampling_source = this;
  collector_.events.NoteSource(format::EventSet::Of(format::Event::kCpu));
  timers_.Begin(period_nanos);
  timers_.Add(ProcessId());  // the main thread is known also without /proc
  FindThreads();
  return true;
}

void CpuSource::Start() {
  if (collector_.events.Wants(format::Event::kCpu) || collector_.events.Wants(format::Event::kWall))
    StartSampling(collector_.sampling.period_nanos);
}

void CpuSource::Poll() {
  if (!IsSampling()) return;
  const LockGuard guard(lock_);
  const uint64_t now = MonotonicNanos();
  if (!guard || !IsSampling() || now < next_search_) return;
  const uint64_t threads = CountThreads();
  if (now > last_search_ + kSecond || (threads != 0 && threads != timers_.size())) FindThreads();
}

void CpuSource::BeforeTick(Gauges& gauges) {
  if (period_nanos_ == 0) return;
  gauges.cpu_nanos = earlier_nanos_ + (IsSampling() ? ProcessCpuNanos() - nanos_at_start_ : 0);
  if (const auto tables = collector_.tables.LockToRead()) Flush(*tables);
}

void CpuSource::Stop() {
  if (!IsSampling()) return;
  const LockGuard guard(lock_);
  // Even if the lock is stuck, the handler must not find this source any more.
  if (sampling_source.exchange(nullptr) == nullptr || !guard) return;
  timers_.End();
  timer_signal::Uninstall();
  earlier_nanos_ += ProcessCpuNanos() - nanos_at_start_;
}

void CpuSource::SetFilter(const CpuFilter& filter) {
  has_filter_ = false;
  const uint64_t deadline = MonotonicNanos() + kSecond;
  while (threads_in_filter_ != 0 && MonotonicNanos() < deadline) SleepNanos(kMillisecond);
  if (filter.accepts == nullptr) return;
  filter_ = filter;
  has_filter_ = true;
}

void CpuSource::PrepareThread() {
  if (IsSampling()) signal_stack::Provide();
}

void CpuSource::ThreadBegan() {
  if (!IsSampling()) return;
  PrepareThread();
  if (const LockGuard guard(lock_); guard && IsSampling()) timers_.Add(ThreadId());
}

void CpuSource::ThreadEnded() {
  if (!IsSampling()) return;
  if (const LockGuard guard(lock_); guard) timers_.Remove(ThreadId());
}

void CpuSource::ChildAfterFork(bool records) {
  lock_.ResetAfterFork();
  threads_in_filter_ = 0;
  earlier_nanos_ = 0;
  if (!IsSampling()) return;
  timers_.ResetAfterFork();
  recorder_.ResetAfterFork();
  nanos_at_start_ = 0;
  next_search_ = 0;
  records ? timers_.Add(ThreadId()) : Stop();
}

}  // namespace seep
