#include "interpose/sources/cpu/thread_timers.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ctime>

#include "interpose/base/hash.h"
#include "interpose/base/system.h"
#include "interpose/base/threads.h"
#include "interpose/sources/cpu/platform/timer_signal.h"

namespace seep {
namespace {

timespec TimeOf(uint64_t nanos) {
  return {static_cast<time_t>(nanos / kSecond), static_cast<long>(nanos % kSecond)};
}

// A timer of a thread that has ended is no longer armed.
bool IsArmed(int timer) {
  itimerspec left{};
  return Syscall(SYS_timer_gettime, timer, &left) == 0 &&
         (left.it_value.tv_sec != 0 || left.it_value.tv_nsec != 0);
}

}  // namespace

void ThreadTimers::Begin(uint64_t period_nanos) {
  period_nanos_ = period_nanos;
  has_left_out_threads_ = false;
  // Each timer holds one of the user's queued signals, which the host needs too.
  rlimit queued{};
  Syscall(SYS_getrlimit, RLIMIT_SIGPENDING, &queued);
  capacity_ = std::min<uint64_t>(queued.rlim_cur / 2, entries_.size());
}

void ThreadTimers::End() {
  for (const Entry& entry : entries()) Syscall(SYS_timer_delete, entry.timer);
  count_ = 0;
}

ThreadTimers::Entry* ThreadTimers::Find(int thread) {
  const auto entry = std::ranges::lower_bound(entries(), thread, {}, &Entry::thread);
  return entry != entries().end() && entry->thread == thread ? &*entry : nullptr;
}

void ThreadTimers::Add(int thread) {
  Remove(thread);
  sigevent event{};
  event.sigev_signo = timer_signal::Number();
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = thread;
  int timer = 0;
  const long result =
      count_ < capacity_ ? Syscall(SYS_timer_create, CpuClockOf(thread), &event, &timer) : -EAGAIN;
  has_left_out_threads_ |= result != 0 && result != -EINVAL;
  if (result != 0) return;
  // A random first period gives a thread that runs for less than one its fair chance.
  const uint64_t first = 1 + Mix(MonotonicNanos(), thread) % period_nanos_;
  const itimerspec times{TimeOf(period_nanos_), TimeOf(first)};
  Syscall(SYS_timer_settime, timer, 0, &times, nullptr);
  const auto later = std::ranges::lower_bound(entries(), thread, {}, &Entry::thread);
  Entry* place = entries_.data() + (later - entries().begin());
  std::memmove(place + 1, place, (entries().end() - later) * sizeof(Entry));
  *place = {thread, timer, true};
  ++count_;
}

void ThreadTimers::Remove(int thread) {
  Entry* entry = Find(thread);
  if (entry == nullptr) return;
  Syscall(SYS_timer_delete, entry->timer);
  std::copy(entry + 1, entries_.data() + count_--, entry);
}

void ThreadTimers::NoteSeen(int thread) {
  Entry* entry = Find(thread);
  if (entry == nullptr || !IsArmed(entry->timer)) return Add(thread);
  entry->is_seen = true;
}

void ThreadTimers::Sweep() {
  for (Entry& entry : entries()) entry.is_seen = false;
  if (!ForEachThread([this](int thread) { NoteSeen(thread); })) return;
  // The list can skip a thread when others end meanwhile.
  for (size_t index = count_; index-- > 0;) {
    const Entry entry = entries_[index];
    if (!entry.is_seen && !IsArmed(entry.timer)) Remove(entry.thread);
  }
}

}  // namespace seep
