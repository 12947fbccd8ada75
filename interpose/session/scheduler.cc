#include "interpose/session/scheduler.h"

#include <sys/resource.h>

#include <algorithm>

#include "interpose/base/clock.h"
#include "interpose/base/hash.h"
#include "interpose/base/held_file.h"
#include "interpose/format/control.h"
#include "interpose/session/listener.h"

namespace seep {
namespace {

using enum Requests::Bit;

constexpr uint32_t kAnyTick = kTick | kGrowthTick;

constexpr uint64_t kShortestTickPeriod = 40 * kMillisecond;
// A host that is bound by its work feels every tick and poll, so they go by its CPU time.
constexpr double kBusyPeriod = 100 * kMillisecond;
constexpr double kLeastBusyCpus = 0.5;
// Only a verdict needs ticks that often, and they would cost as much as the samples of CPU time.
constexpr uint64_t kShortestTickPeriodWithoutVerdict = 200 * kMillisecond;
// Later, the period is the recording's age divided by this.
constexpr uint64_t kTicksPerAge = 256;

// Between ticks, which may be hours apart, the worker polls this often.
constexpr uint64_t kPollPeriod = 100 * kMillisecond;
constexpr uint64_t kAttachedPollPeriod = 20 * kMillisecond;

// The kernel counts the main thread even after it has ended.
constexpr uint64_t kMainAndThisThread = 2;

// Two records must not have the same time, even if a manual clock stands still.
void StepManualClock() {
  if (format::ManualClock* manual = clock::Manual()) manual->nanos += kMicrosecond;
}

// With a manual clock, the process counts as idle.
LoadMeter::Reading ReadLoad(const Worker& runner) {
  if (clock::Manual() != nullptr) return {.nanos = clock::Now()};
  const ContextSwitches all = CountContextSwitches(RUSAGE_SELF);
  const ContextSwitches own =
      runner.TakesSlices() ? ContextSwitches{} : CountContextSwitches(RUSAGE_THREAD);
  return {
      clock::Now(), ProcessCpuNanos(), {all.waits - own.waits, all.preemptions - own.preemptions}};
}

}  // namespace

Scheduler::Scheduler(Session& session, Worker& runner)
    : session_(session),
      worker_(runner),
      requests_(runner.requests),
      load_(ReadLoad(runner)),
      next_tick_(NextTickAfter(
          std::max(session.writer.last_tick_nanos(), session.collector.process.start_nanos))),
      next_poll_(clock::Now() + kAttachedPollPeriod) {}

uint64_t Scheduler::AtLeastBusyPeriod(uint64_t nanos) const {
  if (!load_.IsBusy()) return nanos;
  return std::max(
      nanos, static_cast<uint64_t>(kBusyPeriod / std::clamp(load_.cpus(), kLeastBusyCpus, 1.0)));
}

uint64_t Scheduler::PollPeriod() const {
  return IsAttached() ? kAttachedPollPeriod : AtLeastBusyPeriod(kPollPeriod);
}

// The period is uneven, so that ticks do not fall into step with a periodic workload.
uint64_t Scheduler::NextTickAfter(uint64_t now, bool is_free) const {
  const Collector& collector = session_.collector;
  const uint64_t usual = collector.events.wanted().AnyStaysLive()
                             ? kShortestTickPeriod
                             : kShortestTickPeriodWithoutVerdict;
  const uint64_t shortest = is_free ? usual : AtLeastBusyPeriod(usual);
  const uint64_t period = std::max(shortest, (now - collector.process.start_nanos) / kTicksPerAge);
  return now + period * 3 / 4 + Mix(0, now) % (period / 2);
}

void Scheduler::MeasureLoad() {
  if (!load_.IsDue(clock::Now())) return;
  load_.Update(ReadLoad(worker_));
  session_.heap.SetLoad(load_.cpus(), load_.IsBusy());
}

// A hook offers a slice before it changes the tables. So they are still as they were when the first
// of these ticks fell due, and the recording gets the ticks that a thread would have written.
void Scheduler::AddMissedTicks() {
  const uint64_t until = clock::Now() - kShortestTickPeriod / 2;
  if (!worker_.TakesSlices() || clock::Manual() != nullptr || next_tick_ >= until) return;
  const Gauges present = session_.ReadGauges();
  for (; next_tick_ < until; next_tick_ = NextTickAfter(next_tick_, true))
    session_.writer.AddMissedTick(next_tick_, present, load_.IsBusy());
}

bool Scheduler::Tick() {
  MeasureLoad();
  AddMissedTicks();
  requests_.pending &= ~kAnyTick;
  StepManualClock();
  const uint64_t now = clock::Now();
  const uint32_t marks = session_.collector.marks.size();
  const bool goes_on = session_.Tick();
  StepManualClock();
  next_tick_ = std::max(NextTickAfter(now), now + session_.writer.DelayAfterTick());
  if (requests_.ticked_marks.exchange(marks) != marks) FutexWake(requests_.ticked_marks, INT_MAX);
  return goes_on;
}

// A census of a large process outlasts many ticks, and so does merging a large file.
bool Scheduler::TickMeanwhile() {
  if (worker_.Pause() && session_.census.files().WasAnyTaken()) return false;
  SampleThreads();
  const uint32_t pending = requests_.pending;
  if ((pending & (kSuspend | kFinish | kStop | kKeepFiles)) != 0) return false;
  if ((pending & kCreateFile) != 0) {
    if (session_.writer.file().Descriptor() < 0 || !Tick()) return false;
    requests_.Acknowledge(kCreateFile);
  }
  return ((pending & kAnyTick) == 0 && clock::Now() < next_tick_) || Tick();
}

void Scheduler::MeasureAtStart() { session_.Measure({Occasion::kStart, meanwhile_}); }

bool Scheduler::TickAndServe(uint32_t pending) {
  if ((pending & (kCreateFile | kSnapshot | kSnapshotBySignal)) != 0) session_.writer.CreateFile();
  if (!Tick()) return false;
  worker_.AwaitSettledTables();
  if ((pending & ~kAnyTick) == 0) session_.MaintainFile(meanwhile_);

  if ((pending & kSnapshotBySignal) != 0) {
    requests_.Acknowledge(kSnapshotBySignal);
    session_.WriteSnapshot("", "a signal", meanwhile_);
  }
  if ((pending & kSnapshot) != 0) {
    requests_.snapshot_error =
        session_.WriteSnapshot(requests_.snapshot_path.view(), "seep_snapshot", meanwhile_);
  }
  if (const uint32_t awaited = pending & (kCreateFile | kSnapshot)) {
    requests_.Acknowledge(awaited);
    return true;
  }

  // Work that nobody has asked for gives way to all that a thread of the host may be waiting for.
  const auto unless_wanted = [this] {
    return !requests_.Has(~(kAnyTick | kAdvanceClock)) && TickMeanwhile();
  };
  return session_.Measure({.kind = Occasion::kPeriodic,
                           .keep_going = meanwhile_,
                           .keep_going_unasked = unless_wanted,
                           .is_host_busy = load_.IsBusy(),
                           .is_host_mostly_idle = load_.IsMostlyIdle()});
}

// Returns nothing if there is a file, and the tool has asked for nothing.
std::optional<bool> Scheduler::ServeTool() {
  RecordingFile& file = session_.writer.file();
  const int recording = file.Descriptor();
  wants_detach_ = IsAttached() && tool_.ShouldDetach(recording, file.replacements());
  if (recording < 0 || wants_detach_) return true;
  Listener::NotifyAll(&Listener::Poll, Listener::Caller::kWorker);

  const int64_t request = tool_.NewRequest(recording);
  if (request == 0) return std::nullopt;
  const bool wants_scan = request >= format::kFirstScanByte && request <= format::kLastScanByte;
  session_.ForEachSource(&Source::Refresh, meanwhile_);
  return Tick() &&
         session_.Measure(
             {.kind = Occasion::kRequest, .keep_going = meanwhile_, .wants_scan = wants_scan}) &&
         session_.writer.WriteAnswer(request);
}

bool Scheduler::Poll() {
  worker_.AwaitSettledTables();
  next_poll_ = clock::Now() + PollPeriod();
  session_.MaintainFile(meanwhile_);
  session_.ForEachSource(&Source::Poll);
  if (session_.locks.HasNews()) requests_.Post(kTick);
  if (const std::optional<bool> goes_on = ServeTool()) return *goes_on;

  const uint64_t resident = session_.census.ReadResident().bytes;
  if (session_.writer.WatchGrowth(resident)) requests_.Post(kGrowthTick);
  uint64_t heap = 0;
  if (const auto tables = session_.collector.tables.LockToRead())
    heap = tables->totals.live_bytes();
  const std::string_view reason = session_.snapshots.Due(heap, resident);
  if (reason.empty()) return true;
  if (!Tick()) return false;
  session_.WriteSnapshot("", reason, meanwhile_);
  return true;
}

// A slice would look at the very thread that it runs on.
uint64_t Scheduler::SampleThreads() {
  if (!worker_.TakesSlices()) return session_.Sample();
  const format::EventSet wanted = session_.collector.events.wanted();
  if (wanted.Has(format::Event::kWall) || wanted.Any(&format::EventInfo::counter)) {
    session_.collector.Warn(
        {"no_thread:Wall-clock time and perf events are missing, since seep cannot have a thread "
         "of its own in this process."});
  }
  return UINT64_MAX;
}

// The host must not find descriptors that it has not opened.
bool Scheduler::Idle(uint32_t pending, uint64_t nanos) {
  if (worker_.TakesSlices() && !session_.keeps_files) session_.CloseFiles();
  return worker_.Idle(pending, std::min(nanos, SampleThreads()));
}

// Waits until something falls due, or until the requests are no longer `pending`.
bool Scheduler::Sleep(uint32_t pending, uint64_t now) {
  format::ManualClock* manual = clock::Manual();
  if (manual == nullptr) {
    // Most of the cost of either is in waking and opening the files, so a poll joins a near tick.
    if (std::max(next_tick_, next_poll_) - std::min(next_tick_, next_poll_) < PollPeriod() / 2)
      next_poll_ = next_tick_;
    Idle(pending, std::min(next_tick_, next_poll_) - now);
    return true;
  }

  if ((pending & kAdvanceClock) == 0) {
    // The tool must be heard even while the clock stands still.
    const bool was_woken = Idle(pending, kAttachedPollPeriod);
    return was_woken || ServeTool().value_or(true);
  }
  if (now < requests_.clock_target) {
    manual->nanos = std::min(next_tick_, requests_.clock_target.load());
  } else {
    requests_.idle_until = std::min(next_tick_, next_poll_);
    requests_.Acknowledge(kAdvanceClock);
  }
  return true;
}

bool Scheduler::Step(uint32_t pending) {
  const uint64_t now = clock::Now();
  // With a manual clock, a tick that nobody waits for must not race with the host.
  const bool defers_growth = clock::Manual() != nullptr && (pending & kAdvanceClock) == 0;
  const uint32_t due = pending & ~(defers_growth ? kGrowthTick : kAdvanceClock);
  if (due != 0 || now >= next_tick_) return TickAndServe(due);
  return now >= next_poll_ ? Poll() : Sleep(pending, now);
}

// Nothing falls due while a manual clock stands still, however long the tool has waited.
bool Scheduler::CatchUp() {
  if (clock::Manual() != nullptr) return ServeTool().value_or(true);
  next_poll_ = clock::Now();
  next_tick_ = std::min(next_tick_, next_poll_);
  return true;
}

void Scheduler::StepWithoutFile(uint32_t pending) {
  requests_.ticked_marks = session_.collector.marks.size();
  if (pending != 0) requests_.Acknowledge(pending);
  session_.ForEachSource(&Source::Poll);
  Listener::NotifyAll(&Listener::Poll, Listener::Caller::kWorker);
  Idle(0, kPollPeriod);
}

void Scheduler::End(format::EndReason reason) {
  MeasureLoad();
  AddMissedTicks();
  const auto to_the_end = [] { return true; };
  if (session_.writer.file().created())
    session_.ForEachSource(&Source::Refresh, KeepGoing(to_the_end));
  StepManualClock();
  const bool has_ended = session_.WriteEnd(reason);
  if (!session_.writer.file().created()) return;

  const bool wants_scan = session_.collector.output.scans_at_end;
  const auto count_step = [this] {
    ++requests_.scan_steps;
    return true;
  };
  // The thread that exits is waiting for the worker, so with no other thread the host is still.
  const bool is_host_still = wants_scan && reason == format::EndReason::kExit &&
                             CountThreads() == (worker_.TakesSlices() ? 1 : kMainAndThisThread);
  session_.Measure({.kind = has_ended ? Occasion::kEnd : Occasion::kFailure,
                    .keep_going = count_step,
                    .wants_scan = wants_scan,
                    .is_host_still = is_host_still,
                    .exit_stack = requests_.exit_stack});
  session_.writer.TidyFolder();
}

Requests::Bit Scheduler::Run() {
  for (;;) {
    const uint32_t pending = requests_.pending;
    if ((pending & kSuspend) != 0) return kSuspend;
    if ((pending & kRunTask) != 0) {
      requests_.Acknowledge(kRunTask);
      requests_.task.load()();
    } else if ((pending & kFinish) != 0 ||
               (requests_.has_main_thread_ended && !worker_.TakesSlices() &&
                CountThreads() <= kMainAndThisThread)) {
      End(format::EndReason::kExit);
      return kFinish;
    } else if ((pending & kKeepFiles) != 0) {
      session_.keeps_files = !worker_.TakesSlices() || HasDescriptorsToSpare();
      if (session_.keeps_files) session_.HoldFiles();
      requests_.Acknowledge(kKeepFiles);
    } else if ((pending & kNudge) != 0) {
      requests_.Acknowledge(kNudge);
      if (!CatchUp()) return IsAttached() ? kStop : kFinish;
    } else if ((pending & kStop) != 0 || wants_detach_) {
      End(format::EndReason::kStopped);
      return kStop;
    } else if (!session_.collector.output.HasFile()) {
      StepWithoutFile(pending);
    } else if (!Step(pending)) {
      return IsAttached() ? kStop : kFinish;
    }
  }
}

}  // namespace seep
