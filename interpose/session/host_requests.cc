#include "interpose/session/host_requests.h"

#include <algorithm>
#include <cerrno>

#include "interpose/base/clock.h"
#include "interpose/session/current_session.h"
#include "interpose/session/lifecycle.h"

namespace seep::host_requests {
namespace {

using enum Requests::Bit;

void AwaitTickAfterMarks(uint32_t marks) {
  Requests& requests = background_thread.requests;
  const uint64_t deadline = MonotonicNanos() + kShortTimeout;
  requests.Post(kTick);
  for (uint32_t ticked = requests.ticked_marks; ticked < marks && background_thread.IsRunning();
       ticked = requests.ticked_marks) {
    const uint64_t now = MonotonicNanos();
    if (now >= deadline) return;
    FutexWait(requests.ticked_marks, ticked, deadline - now);
  }
}

void AdvanceManualClock(uint64_t nanos) {
  Requests& requests = background_thread.requests;
  std::atomic<uint64_t>& now = clock::Manual()->nanos;
  const uint64_t target = now + nanos;
  if (background_thread.IsRunning() && (target >= requests.idle_until || requests.pending != 0)) {
    requests.clock_target = target;
    background_thread.Ask(kAdvanceClock, UINT64_MAX / 2);
  }
  now = std::max(now.load(), target);
}

}  // namespace

void UpdateFile(uint64_t timeout) {
  if (background_thread.IsRunning()) background_thread.Ask(kCreateFile, timeout);
}

int Mark(std::string_view name) {
  uint32_t marks = 0;
  {
    const SessionRef session;
    if (!session) return ESRCH;
    if (!session->collector.AddMark(name)) return ENOSPC;
    marks = session->collector.marks.size();
  }
  AwaitTickAfterMarks(marks);
  return 0;
}

int Snapshot(std::string_view path) {
  if (!lifecycle::IsActive() || !lifecycle::HasFile() || !background_thread.IsRunning())
    return ESRCH;
  Requests& requests = background_thread.requests;
  const LockGuard guard(background_thread.snapshot_lock);
  // A request that has timed out may still be reading its path.
  if (!guard || requests.Has(kSnapshot)) return EBUSY;
  if (requests.snapshot_path.Clear().Append(path).overflowed()) return ENAMETOOLONG;
  requests.snapshot_error = ESRCH;
  return background_thread.Ask(kSnapshot) ? requests.snapshot_error.load() : ETIMEDOUT;
}

// The handler stays after its recording has ended, since a late signal must not end the process.
void OnSnapshotSignal(int) { background_thread.requests.Post(kSnapshotBySignal); }

void RunInBackground(void (*task)()) {
  background_thread.requests.task = task;
  background_thread.requests.Post(kRunTask);
}

void OfferManualClock() {
  if (format::ManualClock* manual = clock::Manual()) manual->advance = AdvanceManualClock;
}

}  // namespace seep::host_requests
