#include "interpose/runtime/rounds.h"

#include <climits>

#include "interpose/base/hash.h"
#include "interpose/base/system.h"
#include "interpose/core/recorder.h"
#include "interpose/cpu/cpu_sampling.h"
#include "interpose/format/control.h"
#include "interpose/runtime/control.h"
#include "interpose/runtime/coverage.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/ledger.h"
#include "interpose/runtime/marks.h"
#include "interpose/runtime/snapshots.h"
#include "interpose/runtime/timeline.h"

namespace seep::rounds {

constinit Desk desk;

namespace {

constexpr uint64_t kShortestPeriod = 40 * kMillisecond;
// Only a verdict needs more moments, and they would cost as much as the samples of CPU time.
constexpr uint64_t kShortestPeriodForTime = 200 * kMillisecond;
constexpr uint64_t kTicksPerAge = 256;

// Between ticks, which may be hours apart, the thread looks around this often.
constexpr uint64_t kLookPeriod = 100 * kMillisecond;
constexpr uint64_t kAttachedLookPeriod = 20 * kMillisecond;

constinit uint64_t next_tick = 0;

// Uneven, so that ticks do not fall into step with a periodic workload.
uint64_t NextTickAfter(uint64_t now) {
  const bool is_for_verdict =
      recorder::Wants(format::Event::kMemory) || recorder::Wants(format::Event::kAlloc);
  const uint64_t period = std::max(is_for_verdict ? kShortestPeriod : kShortestPeriodForTime,
                                   (now - identity.start_nanos) / kTicksPerAge);
  return now + period * 3 / 4 + Mix(0, now) % (period / 2);
}

// Tells the sampler how busy the process has been since the last call.
class LoadMeter {
 public:
  void Update(uint64_t now) {
    if (now < time_ + kShortestPeriod / 2) return;
    const uint64_t cpu = ProcessCpuNanos();
    const double cpus = static_cast<double>(cpu - cpu_) / static_cast<double>(now - time_);
    recorder::SetLoad(cpus);
    // A busy process may be held up for a tick or two, so this goes by a moving average.
    recent_cpus_ += (cpus - recent_cpus_) / 8;
    time_ = now;
    cpu_ = cpu;
  }

  bool IsMostlyIdle() const { return recent_cpus_ < 0.4; }

 private:
  double recent_cpus_ = 1;
  uint64_t time_ = MonotonicNanos();
  uint64_t cpu_ = ProcessCpuNanos();
};

// The main thread counts even after it has ended.
constexpr uint64_t kMainAndThisThread = 2;

void Ring() { Post(kTick); }

// A census of a large process outlasts many ticks, and so does merging a large file.
bool TickMeanwhile() {
  const uint32_t pending = desk.requests;
  if ((pending & (kSuspend | kFinish | kStop)) != 0) return false;
  if ((pending & kCreateFile) != 0) {
    if (timeline::Descriptor() < 0 || !Tick()) return false;
    Acknowledge(kCreateFile);
  }
  return ((pending & kTick) == 0 && MonotonicNanos() < next_tick) || Tick();
}

// An automatic scan gives way to all that a thread of the host may be waiting for.
bool TickUnlessWanted() { return (desk.requests & ~kTick) == 0 && TickMeanwhile(); }

bool CountScanStep() {
  ++desk.scan_steps;
  return true;
}

void End(format::EndReason reason) {
  timeline::End(reason, true);
  if (!identity.scans_at_end) return;
  // The thread that exits waits for this one.
  const bool is_still = reason == format::EndReason::kExit && CountThreads() == kMainAndThisThread;
  timeline::Scan(is_still ? ledger::ScanOccasion::kStill : ledger::ScanOccasion::kRequested,
                 CountScanStep);
}

class Rounds {
 public:
  Request Run() {
    for (;;) {
      const uint32_t pending = desk.requests;
      const uint64_t now = MonotonicNanos();
      if ((pending & kSuspend) != 0) return kSuspend;
      if ((pending & kErrand) != 0) {
        Acknowledge(kErrand);
        desk.errand.load()();
        continue;
      }
      if ((pending & kFinish) != 0 ||
          (desk.main_thread_ended && CountThreads() <= kMainAndThisThread)) {
        End(format::EndReason::kExit);
        return kFinish;
      }
      if ((pending & kStop) != 0 || wants_detach_) {
        End(format::EndReason::kStopped);
        return kStop;
      }
      bool goes_on = true;
      if (!identity.has_file) {
        KeepUp(pending);
      } else if (pending != 0 || now >= next_tick) {
        goes_on = Attend(pending, now);
      } else if (now >= next_look_) {
        goes_on = LookAround(now);
      } else {
        FutexWait(desk.requests, 0, std::min(next_tick, next_look_) - now);
      }
      if (!goes_on) return identity.is_attached ? kStop : kFinish;
    }
  }

 private:
  // All that there is to do without a file.
  static void KeepUp(uint32_t pending) {
    desk.ticked_marks = marks::Count();
    if (pending != 0) Acknowledge(pending);
    cpu_sampling::FollowThreads();
    coverage::Extend(coverage::Caller::kHousekeeper);
    FutexWait(desk.requests, 0, kLookPeriod);
  }

  bool Attend(uint32_t pending, uint64_t now) {
    if ((pending & (kCreateFile | kSnapshot | kSignalled)) != 0) timeline::CreateFile();
    load_.Update(now);
    if (!Tick()) return false;
    if ((pending & ~kTick) == 0) timeline::TendFile(TickMeanwhile);
    if ((pending & kSignalled) != 0) {
      Acknowledge(kSignalled);
      timeline::Snapshot("", "a signal", TickMeanwhile);
    }
    if ((pending & kSnapshot) != 0) {
      desk.snapshot_error =
          timeline::Snapshot(desk.snapshot_path.view(), "seep_snapshot", TickMeanwhile);
    }
    if ((pending & (kCreateFile | kSnapshot)) == 0) {
      return timeline::Census(ledger::Occasion::kRegular, TickMeanwhile) &&
             (timeline::Descriptor() < 0 || !ledger::IsScanDue(load_.IsMostlyIdle()) ||
              timeline::Scan(ledger::ScanOccasion::kAutomatic, TickUnlessWanted));
    }
    Acknowledge(pending & (kCreateFile | kSnapshot));
    return true;
  }

  bool LookAround(uint64_t now) {
    next_look_ = now + (identity.is_attached ? kAttachedLookPeriod : kLookPeriod);
    const uint64_t age = now - identity.start_nanos;
    timeline::TendFile(TickMeanwhile);
    cpu_sampling::FollowThreads();
    const int recording = timeline::Descriptor();
    wants_detach_ =
        identity.is_attached && control_.ShouldDetach(recording, timeline::Replacements());
    if (recording < 0 || wants_detach_) return true;
    coverage::Extend(coverage::Caller::kHousekeeper);
    if (const int64_t request = control_.NewRequest(recording)) {
      const bool wants_scan = request >= format::kFirstScanByte && request <= format::kLastScanByte;
      return Tick() && timeline::Census(ledger::Occasion::kRequested, TickMeanwhile) &&
             (!wants_scan || timeline::Scan(ledger::ScanOccasion::kRequested, TickMeanwhile)) &&
             timeline::Answer(request);
    }

    const uint64_t resident = ledger::ReadResident().bytes;
    if (timeline::WatchGrowth(resident, Ring)) Post(kTick);
    uint64_t heap = 0;
    if (const books::Access access(books::Access::kRead); access) heap = books::tally.live_bytes();
    const std::string_view reason = snapshots::Due(age, heap, resident);
    if (reason.empty()) return true;
    if (!Tick()) return false;
    timeline::Snapshot("", reason, TickMeanwhile);
    return true;
  }

  LoadMeter load_;
  Control control_;
  uint64_t next_look_ = MonotonicNanos() + kAttachedLookPeriod;
  bool wants_detach_ = false;
};

}  // namespace

void Post(Request request) {
  desk.requests |= request;
  FutexWake(desk.requests, INT_MAX);
}

void Acknowledge(uint32_t handled) {
  desk.requests &= ~handled;
  FutexWake(desk.requests, INT_MAX);
}

bool Tick() {
  desk.requests &= ~kTick;
  const uint64_t now = MonotonicNanos();
  const uint32_t marked = marks::Count();
  const bool goes_on = timeline::Tick(Ring);
  next_tick = std::max(NextTickAfter(now), now + timeline::RestAfterTick());
  if (desk.ticked_marks.exchange(marked) != marked) FutexWake(desk.ticked_marks, INT_MAX);
  return goes_on;
}

Request Serve(bool is_beginning) {
  next_tick = NextTickAfter(MonotonicNanos());
  if (is_beginning && identity.origin == format::Origin::kFirst && identity.has_file) {
    timeline::Census(ledger::Occasion::kFirst, TickMeanwhile);
  }
  return Rounds().Run();
}

}  // namespace seep::rounds
