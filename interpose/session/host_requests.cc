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
  Requests& requests = worker.requests;
  const uint64_t deadline = MonotonicNanos() + kShortTimeout;
  requests.Post(kTick);
  if (worker.TakesSlices() && worker.IsRunning()) worker.Await(kTick, kShortTimeout);
  for (uint32_t ticked = requests.ticked_marks; ticked < marks && worker.IsRunning();
       ticked = requests.ticked_marks) {
    const uint64_t now = MonotonicNanos();
    if (now >= deadline) return;
    FutexWait(requests.ticked_marks, ticked, deadline - now);
  }
}

void AdvanceManualClock(uint64_t nanos) {
  Requests& requests = worker.requests;
  std::atomic<uint64_t>& now = clock::Manual()->nanos;
  const uint64_t target = now + nanos;
  if (worker.IsRunning() && (target >= requests.idle_until || requests.pending != 0)) {
    requests.clock_target = target;
    worker.Ask(kAdvanceClock, UINT64_MAX / 2);
  }
  now = std::max(now.load(), target);
}

}  // namespace

void UpdateFile(uint64_t timeout) {
  if (worker.IsRunning()) worker.Ask(kCreateFile, timeout);
}

void KeepFiles() {
  if (worker.TakesSlices() && worker.IsRunning()) worker.Ask(kKeepFiles);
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
  if (!lifecycle::IsActive() || !lifecycle::HasFile() || !worker.IsRunning()) return ESRCH;
  Requests& requests = worker.requests;
  const LockGuard guard(worker.snapshot_lock);
  // A request that has timed out may still be reading its path.
  if (!guard || requests.Has(kSnapshot)) return EBUSY;
  if (requests.snapshot_path.Clear().Append(path).overflowed()) return ENAMETOOLONG;
  requests.snapshot_error = ESRCH;
  return worker.Ask(kSnapshot) ? requests.snapshot_error.load() : ETIMEDOUT;
}

// The handler stays after its recording has ended, since a late signal must not end the process.
void OnSnapshotSignal(int) { worker.requests.Post(kSnapshotBySignal); }

void RunInBackground(void (*task)()) {
  worker.requests.task = task;
  worker.requests.Post(kRunTask);
}

void OfferManualClock() {
  if (format::ManualClock* manual = clock::Manual()) manual->advance = AdvanceManualClock;
}

}  // namespace seep::host_requests
