#include "interpose/sources/wall/wall_source.h"

#include <algorithm>
#include <utility>

#include "interpose/base/hash.h"

namespace seep {
namespace {

// A round that takes more CPU time than this is followed by a longer wait, in proportion. At the
// usual frequency that keeps the worker under 1% of a core.
constexpr uint64_t kCostPerPeriod = 50 * kMicrosecond;
constexpr uint64_t kNamePeriod = kSecond / 8;
constexpr size_t kMostThreads = 1 << 15;

}  // namespace

void WallSource::Start() {
  if (!collector_.events.Wants(format::Event::kWall) || !others_.Start() || !threads_.Start())
    return;
  if (ids_.empty()) {
    void* memory = arena::Map(kMostThreads * sizeof(int), arena::Priority::kTable);
    if (memory == nullptr) return;
    ids_ = {static_cast<int*>(memory), kMostThreads};
  }
  is_list_stale_ = true;
  for (size_t state = 0; state < states_.size(); ++state) {
    states_[state] = format::Frame::Class(
        collector_.texts.Intern(format::TextKind::kClass, {kThreadStateNames[state]}));
  }
  collector_.events.NoteSource(format::EventSet::Of(format::Event::kWall));
  last_round_ = MonotonicNanos();
  next_round_ = last_round_ + collector_.sampling.period_nanos / 2;
  is_on_ = true;
}

WallSource::Time WallSource::TakeRunningTime(Thread& thread) {
  return {thread.running_samples.exchange(0), thread.running_nanos.exchange(0)};
}

WallSource::Time WallSource::TakeRunningTime() {
  Thread* thread = is_on_ ? threads_.Find(ThreadId()) : nullptr;
  return thread != nullptr ? TakeRunningTime(*thread) : Time{};
}

bool WallSource::HasRunningTime() const {
  const Thread* thread = is_on_ ? threads_.Find(ThreadId()) : nullptr;
  return thread != nullptr && thread->running_nanos != 0;
}

void WallSource::CountWithoutStack(ThreadState state, uint32_t name, Time time) {
  if (time.nanos == 0) return;
  const std::array stack = {states_[static_cast<size_t>(state)],
                            format::Frame(format::Marker::kMissed)};
  const uint32_t series = others_.SeriesOf(stack, name, format::Resource::kWall);
  if (const auto tables = collector_.tables.LockToRead(); tables && series != 0)
    tables->totals.AddEvents(series, time.nanos, time.samples);
}

void WallSource::Settle(Thread& thread) {
  if (thread.running_nanos != 0)
    CountWithoutStack(ThreadState::kRunning, thread.name, TakeRunningTime(thread));
}

// A thread may rename itself and then block for good, so its name is read again once it has run,
// even if it has not run since the last round. Most name themselves just after they start, so the
// first reading does not put off the second.
bool WallSource::RefreshName(int id, Thread& thread) {
  const auto now = static_cast<uint32_t>(last_round_ / kNamePeriod);
  if (!thread.has_run_since_named || now == thread.named_at) return true;
  const KernelThreadName kernel_name = KernelNameOf(id);
  thread.is_own = OtherThreads::IsOwn(kernel_name);
  if (thread.is_own || kernel_name[0] == '\0') return false;
  const uint32_t name = collector_.thread_names.Of(id, kernel_name);
  if (thread.name.exchange(name) != name) thread.series = 0;
  if (thread.cpu_nanos != 0) thread.named_at = now;
  thread.has_run_since_named = false;
  return true;
}

void WallSource::Look(int id, Thread& thread, uint64_t nanos) {
  const uint64_t cpu_nanos = CpuNanosOf(id);
  is_list_stale_ |= cpu_nanos == 0;
  if (cpu_nanos == 0 || thread.is_own) return;
  thread.has_run_since_named |= cpu_nanos != thread.cpu_nanos;
  if (!RefreshName(id, thread)) return;
  if (cpu_nanos != thread.cpu_nanos || thread.series == 0) {
    thread.series = 0;
    // One that has run nearly all the time needs no closer look.
    const uint64_t earlier = std::exchange(thread.cpu_nanos, cpu_nanos);
    const bool is_busy = earlier != 0 && cpu_nanos - earlier > nanos - nanos / 50;
    const std::optional<ThreadActivity> activity =
        is_busy ? ThreadActivity{.is_running = true} : ActivityOf(id);
    if (!activity) {
      if (CpuNanosOf(id) == 0) return;
      return collector_.Warn(
          {"wall_clock:Wall-clock time is missing from when the process changed its user or became "
           "undumpable, since the kernel then hides its threads from it. Start it as that user."});
    }
    if (activity->is_running) {
      ++thread.running_samples;
      thread.running_nanos += nanos;
      return;
    }
    if (activity->pc == 0) return;  // it has ended
    const ThreadState state = StateOf(*activity);
    thread.series =
        others_.SeriesOfBlocked(id, thread.name, *activity, cpu_nanos,
                                {&states_[static_cast<size_t>(state)], 1}, format::Resource::kWall);
    if (thread.series == 0) return CountWithoutStack(state, thread.name, {1, nanos});
  }
  if (const auto tables = collector_.tables.LockToRead())
    tables->totals.AddEvents(thread.series, nanos, 1);
}

void WallSource::ListThreads() {
  listed_ = 0;
  is_list_stale_ = false;
  const bool has_list = ForEachThread([this](int id) {
    if (listed_ < ids_.size()) ids_[listed_++] = id;
  });
  if (!has_list)
    collector_.Warn({"wall_clock:Wall-clock time is not recorded, since /proc is not mounted."});
}

// Each thread that is there stands for the time since the last round.
void WallSource::RunRound(uint64_t now) {
  const uint64_t nanos = now - std::exchange(last_round_, now);
  if (is_list_stale_ || CountThreads() != listed_) ListThreads();
  threads_.BeginRound();
  for (const int id : ids_.first(listed_)) {
    if (Thread* thread = threads_.Visit(id, [this](Thread& gone) { Settle(gone); }))
      Look(id, *thread, nanos);
  }
}

uint64_t WallSource::Sample() {
  if (!is_on_) return UINT64_MAX;
  const uint64_t now = MonotonicNanos();
  if (now < next_round_) return next_round_;
  const uint64_t before = ThreadCpuNanos();
  RunRound(now);
  // The wait goes by many rounds, so that it hardly depends on what the threads are doing just now.
  // The first sight of many threads is far dearer than the rest, and must not stop the sampling.
  const uint64_t cost = std::min(ThreadCpuNanos() - before, 8 * (mean_cost_ + kCostPerPeriod));
  mean_cost_ = (7 * mean_cost_ + cost) / 8;
  const uint64_t period =
      collector_.sampling.period_nanos * std::max(mean_cost_, kCostPerPeriod) / kCostPerPeriod;
  next_round_ = now + period / 2 + Mix(0, now) % period;
  return next_round_;
}

void WallSource::Refresh(KeepGoing) {
  if (!is_on_) return;
  RunRound(MonotonicNanos());
  for (auto& slot : threads_.slots()) Settle(slot.state);
}

void WallSource::ThreadEnded() {
  if (Thread* thread = is_on_ ? threads_.Find(ThreadId()) : nullptr) Settle(*thread);
}

void WallSource::ChildAfterFork(bool records) {
  is_on_ = false;
  threads_.Forget();
  mean_cost_ = 0;
  if (records) Start();
}

}  // namespace seep
