#include "interpose/session/lifecycle.h"

#include <cerrno>
#include <cstring>

#include "interpose/base/environment.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/held_file.h"
#include "interpose/base/platform/libc.h"
#include "interpose/base/sandbox.h"
#include "interpose/base/user_signal.h"
#include "interpose/collect/sampler.h"
#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "interpose/session/current_session.h"
#include "interpose/session/host_requests.h"
#include "interpose/session/listener.h"
#include "interpose/session/scheduler.h"
#include "interpose/session/thread_exit.h"
#include "interpose/session/worker.h"
#include "interpose/sources/cpu/signal_stack.h"
#include "unwinder/modules.h"

namespace seep::lifecycle {
namespace {

using enum Requests::Bit;
using enum Worker::Mode;

// What outlasts a session.
struct State {
  std::span<char*> arguments;
  bool is_preloaded = false;
  std::atomic<bool> handles_forks{false};
  std::atomic<bool> samples_through_exit{false};
  ThreadExitHook main_thread_exit;
  ThreadExitHook thread_exit;

  // The process whose recording has begun and not yet ended, or 0.
  std::atomic<int> active_pid{0};

  // A recording that begins late is prepared here under the lock, and created on the background
  // thread, so that a thread which was interrupted for an attach can go on at once.
  Lock beginning;
  std::optional<SamplingSettings> late_sampling;
  OutputSettings output;
  bool is_output_remote = false;
  std::atomic<int> begin_error{0};
};
constinit State state;

bool IsActiveHere() { return IsActive() && state.active_pid == ProcessId(); }

// Returns false if a thread will not leave the session. The next beginning then tries again.
bool ReleaseSession() {
  Listener::NotifyAll(&Listener::Ending);
  if (const SessionRef session{SessionRef::kAny}) session->ForEachSource(&Source::Stop);
  current_session::Stop();
  Listener::NotifyAll(&Listener::Stopped);
  if (!current_session::Release()) return false;
  Listener::NotifyAll(&Listener::Released);
  return true;
}

void Announce(Session& session) {
  host_requests::OfferManualClock();
  Listener::NotifyAll(&Listener::Began, session);
}

int CreateLateSession() {
  if (current_session::HoldsMemory() && !ReleaseSession()) return EBUSY;
  {
    const fork_gate::Guard no_fork(2 * kSecond);
    if (!current_session::Create(*state.late_sampling)) return EINVAL;
    const SessionRef session(SessionRef::kAny);
    session->collector.output = state.output;
    // An attached host may have freed or reused its arguments. The tool reads them from /proc.
    session->collector.process.LearnLate(state.output.IsAttached() ? std::span<char*>()
                                                                   : state.arguments);
    Announce(*session);
  }
  Listener::NotifyAll(&Listener::Poll, Listener::Caller::kWorker);
  return 0;
}

// Returns how the recording has ended, or kSuspend.
Requests::Bit Record(Session& session, bool is_beginning) {
  Requests& requests = worker.requests;
  Scheduler scheduler(session, worker);
  if (!is_beginning) return scheduler.Run();

  session.ForEachSource(&Source::Start);
  const bool begins_run = session.collector.process.IsFirst() && session.collector.output.HasFile();
  if (begins_run) state.begin_error = session.writer.CreateFile();
  if (state.begin_error != 0) return state.late_sampling ? kStop : kFinish;
  if (begins_run) {
    scheduler.Tick();
    session.writer.MakeRoomInFolder();
  }
  requests.Acknowledge(kBegin);
  if (begins_run) scheduler.MeasureAtStart();
  return scheduler.Run();
}

// Returns whether the worker shares the host's descriptors. The last thread to end runs exit(),
// which has to flush the host's streams; and files that cannot be opened again stay where they are.
bool ChooseDescriptorTable(bool is_beginning) {
  const SessionRef session(SessionRef::kAny);
  const bool has_files =
      !is_beginning && session && (session->keeps_files || state.output.IsAttached());
  return worker.TakesSlices() || worker.requests.has_main_thread_ended || has_files ||
         !LeaveHostDescriptorTable();
}

bool RunWorker() {
  const bool is_beginning = worker.requests.Has(kBegin);
  const bool in_host_table = ChooseDescriptorTable(is_beginning);
  if (is_beginning && state.late_sampling) state.begin_error = CreateLateSession();

  // No one else releases a session while there is a worker, so the reference need not last.
  Session* session = state.begin_error == 0 ? SessionRef(SessionRef::kAny).operator->() : nullptr;
  Requests::Bit end = kStop;
  FileAnchor anchor;
  if (session != nullptr) {
    session->OpenFiles(in_host_table, [] { worker.requests.Post(kGrowthTick); });
    if (!in_host_table) session->HoldFiles();
    end = Record(*session, is_beginning);
    if (end != kSuspend || !session->keeps_files) session->CloseFiles();
    if (end == kSuspend) return true;
    // Finish() has cleared this if the process is exiting.
    const bool is_exit = end == kFinish && !IsActive();
    if (!is_exit || !state.samples_through_exit) {
      session->ForEachSource(&Source::Stop);
      current_session::Stop();
    }
    anchor = session->writer.file().End();
  }
  state.active_pid = 0;
  if (end == kStop) ReleaseSession();
  anchor.Release();  // this tells the tool that seep has left
  return false;
}

bool IsOutputRemote() {
  const SessionRef session(SessionRef::kAny);
  const std::string_view output = state.output.output.view();
  Path folder;
  if (!output.starts_with('/'))
    folder.Append(session && !state.late_sampling ? session->collector.process.folder.view() : ".")
        .Append('/');
  folder.Append(First(output, output.rfind('/') + 1));
  return state.output.destination == Destination::kFile && IsRemoteFolder(folder.c_str());
}

format::EventSet WantedEvents() {
  const SessionRef session(SessionRef::kAny);
  return state.late_sampling ? state.late_sampling->events
         : session           ? session->collector.events.wanted()
                             : format::EventSet{};
}

// What goes by a clock or by signals cannot wait until the host next calls a hook. Nor may the host
// wait for a file server that is down.
bool NeedsThread() {
  const OutputSettings::Snapshots& snapshots = state.output.snapshots;
  const format::EventSet events = WantedEvents();
  return events.Any(&format::EventInfo::has_frequency) || events.Has(format::Event::kLock) ||
         CpuSource::IsSampling() || !state.output.HasFile() || state.samples_through_exit ||
         snapshots.signal != 0 || snapshots.period_nanos != 0 || state.is_output_remote;
}

int LaunchWorker() {
  int signal = state.output.snapshots.signal;
  if (signal != 0)
    signal = ClaimSignal(signal, host_requests::OnSnapshotSignal, format::kSnapshotSignalVariable);
  state.begin_error = 0;
  state.active_pid = ProcessId();
  worker.requests.pending = kBegin;
  worker.requests.ticked_marks = 0;
  worker.requests.idle_until = 0;
  if (!state.output.IsAttached() && WantedEvents().Any(&format::EventInfo::counter))
    sandbox::ExamineInheritedForCounters();
  state.is_output_remote = IsOutputRemote();
  const bool has_thread = NeedsThread() || CountThreads() > 1;
  if (const int error = worker.Launch(RunWorker, signal, has_thread ? kThread : kSlices)) {
    state.active_pid = 0;
    return error;
  }
  if (state.output.IsAttached() && !worker.TakesSlices()) return 0;
  worker.Await(kBegin, Worker::kTimeout, Worker::Safety::kSafe);
  CpuSource::PrepareThread();
  return state.begin_error;
}

int BeginLate(Destination destination, std::string_view output,
              const SamplingSettings::Typed& typed, std::string_view pool = "") {
  if (!state.beginning.TryAcquire()) return EBUSY;
  int error = EBUSY;
  if (!IsActive() && worker.AwaitExit()) {
    {
      const ReentryGuard guard;
      HandleForks();
      state.output.Read(destination, output);
      state.output.pool.Append(pool);
      state.late_sampling = SamplingSettings::Parse(typed);
    }
    error = state.late_sampling ? LaunchWorker() : EINVAL;
  }
  state.beginning.Release();
  return error;
}

// A preloaded library's first session may be there already, with what earlier constructors
// allocated.
bool CreateSessionAtLaunch(const format::AttachOptions& options) {
  const ReentryGuard guard;
  if (!state.is_preloaded) {
    SamplingSettings::Typed typed = SamplingSettings::Typed::FromEnvironment();
    if (!options.interval.empty()) typed.interval = options.interval;
    if (!options.events.empty()) typed.events = options.events;
    if (!options.frequency.empty()) typed.frequency = options.frequency;
    const auto settings = SamplingSettings::Parse(typed);
    if (!ReleaseSession() || !settings || !current_session::Create(*settings)) return false;
  }
  const SessionRef session;
  if (!session) return false;
  state.late_sampling.reset();
  state.output.Read(Destination::kFile, options.copy_path.empty()
                                            ? GetVariable(format::kOutputVariable)
                                            : options.copy_path);
  session->collector.output = state.output;
  session->collector.process.LearnAtLaunch(state.arguments, state.is_preloaded);
  Announce(*session);
  Listener::NotifyAll(&Listener::Poll, Listener::Caller::kHost);
  return true;
}

void ExplainFailedLaunch(int error) {
  current_session::Stop();
  const SessionRef session(SessionRef::kAny);
  if (!session || !session->collector.process.IsFirst()) return;
  const std::string_view path = session->writer.file().path().view();
  PrintError({"not recording: cannot ", path.empty() ? "map memory" : "write ", path, ": ",
              std::strerror(error)});
}

void BeforeFork() {
  fork_gate::BeforeFork();
  CpuSource::BlockForFork();
}

void AfterForkInParent() {
  fork_gate::AfterForkInParent();
  CpuSource::UnblockAfterFork();
  if (!IsActive()) return;
  bool is_first_fork = false;
  if (const SessionRef session{SessionRef::kAny}) {
    Listener::NotifyAll(&Listener::ParentAfterFork);
    ProcessInfo& process = session->collector.process;
    is_first_fork = ++process.forks == 1 && process.IsFirst() && !state.output.IsAttached();
  }
  // A daemon's parent may be gone before its next tick, and its report should say that it forked.
  if (is_first_fork) host_requests::UpdateFile(host_requests::kShortTimeout);
}

void AfterForkInChild() {
  fork_gate::AfterForkInChild();
  CpuSource::UnblockAfterFork();
  ReentryGuard::ResetAfterFork();
  // No tool is there to take the recording of an attached process's child.
  const bool records = IsActive() && !state.output.IsAttached() && !state.beginning.held() &&
                       current_session::IsRecording();
  state.active_pid = records ? ProcessId() : 0;
  state.beginning.ResetAfterFork();
  const bool had_threads = !worker.TakesSlices();
  worker.ResetAfterFork();
  modules::ResetAfterFork();

  const ReentryGuard guard;
  if (!records) current_session::Stop();
  const SessionRef session(SessionRef::kAny);
  if (session) session->RestartAfterFork(records);
  Listener::NotifyAll(&Listener::ChildAfterFork, records);
  if (!records) return;
  WatchMainThread();

  // Starting a thread calls free, and a program's own allocator unlocks only in a later handler. It
  // does not call malloc, since glibc has just put the parent's stacks into its cache.
  ProcessInfo& process = session->collector.process;
  process.had_threads_at_fork |= had_threads;
  worker.Relaunch(NeedsThread() && !process.allocator.is_in_program ? kThread : kSlices);
}

bool HasAnythingToEnd() {
  const SessionRef session(SessionRef::kAny);
  return session && session->writer.HasAnythingToEnd();
}

}  // namespace

void Load(std::span<char*> arguments, bool is_preloaded) {
  state.arguments = arguments;
  state.is_preloaded = is_preloaded;
}

bool IsPreloaded() { return state.is_preloaded; }

bool IsActive() { return state.active_pid != 0; }

bool HasFile() { return state.output.HasFile(); }

bool BeginAtLaunch(std::string_view options) {
  if (IsActive()) return false;
  if (!current_session::CanRecord()) {
    PrintError({"not recording: a seccomp filter forbids system calls that seep needs"});
  } else if (worker.AwaitExit() && CreateSessionAtLaunch(format::ParseAttachOptions(options))) {
    const int error = LaunchWorker();
    error == 0 ? HandleForks() : ExplainFailedLaunch(error);
  }
  return true;
}

int BeginByCall(std::string_view output) {
  // The default name depends on the current folder and on argv[0], which the caller has chosen.
  if ((output.empty() && HasGainedPrivileges()) || !current_session::CanRecord()) return EPERM;
  const int error =
      BeginLate(Destination::kFile, output.empty() ? GetVariable(format::kOutputVariable) : output,
                SamplingSettings::Typed::FromEnvironment());
  if (error == 0) thread_sampler = {};  // so that the caller's next allocation may be sampled
  return error;
}

int Attach(std::string_view options) {
  const format::AttachOptions parsed = format::ParseAttachOptions(options);
  return BeginLate(
      Destination::kMemory, parsed.copy_path,
      {.interval = parsed.interval, .events = parsed.events, .frequency = parsed.frequency},
      parsed.pool);
}

int BeginWithoutFile() {
  if (!current_session::CanRecord()) return EPERM;
  SamplingSettings::Typed typed = SamplingSettings::Typed::FromEnvironment();
  typed.events = typed.frequency = "";
  return BeginLate(Destination::kNowhere, "", typed);
}

void AwaitCall() {
  const ReentryGuard guard;
  ReleaseSession();
}

bool Stop() {
  if (!IsActive() || !worker.IsRunning()) return false;
  worker.requests.Post(kStop);
  worker.AwaitExit();
  return true;
}

void Finish(const void* frame) {
  if (!IsActiveHere() || state.active_pid.exchange(0) == 0) return;
  worker.requests.exit_stack = reinterpret_cast<uintptr_t>(frame);
  // Most forked children end here, before their worker has ever run.
  const bool is_unneeded = worker.TakesSlices() && !HasAnythingToEnd() && worker.Abandon();
  if (!is_unneeded) worker.Ask(kFinish);
  if (!state.samples_through_exit) current_session::Stop();
}

void FinishAndLeave() {
  const bool had_thread = worker.IsRunning();
  Finish();
  if (had_thread) worker.AwaitExit();
}

void GiveUp(std::string_view warning) {
  if (const SessionRef session{SessionRef::kAny}) {
    session->collector.Warn({warning});
    Listener::NotifyAll(&Listener::Ending);
    session->writer.GiveUp();
  }
  if (!state.output.IsAttached() || !Stop()) FinishAndLeave();
}

void SampleThroughExit(bool is_wanted) { state.samples_through_exit = is_wanted; }

void UseThread() {
  if (worker.TakesSlices() && sandbox::Allows(Purpose::kThread) && worker.IsRunning() &&
      worker.Suspend())
    worker.Resume(kThread);
}

bool GiveUpThread() {
  if (worker.TakesSlices() || !worker.IsRunning() || state.output.IsAttached() || NeedsThread() ||
      !worker.Suspend()) {
    return false;
  }
  worker.Resume(kSlices);
  return true;
}

bool Suspend() {
  if (!worker.IsRunning() || worker.TakesSlices()) return false;
  if (!state.output.IsAttached()) return worker.Suspend();

  if (const SessionRef session{SessionRef::kRecording}) {
    session->collector.Warn(
        {"detached:seep had to detach, since the program changed its namespaces or "
         "capabilities, or its main thread ended."});
  }
  if (!Stop()) worker.AwaitExit();
  return false;
}

void Resume() { worker.Resume(kThread); }

void WatchMainThread() {
  state.main_thread_exit.Watch([](void*) { MainThreadEnded(); });
}

// The worker's next thread stays in the host's descriptor table.
void MainThreadEnded() {
  if (worker.requests.has_main_thread_ended) return;
  const bool is_suspended = Suspend();
  worker.requests.has_main_thread_ended = true;
  if (is_suspended) Resume();
}

bool WatchThread() {
  if (const SessionRef session{SessionRef::kRecording})
    session->ForEachSource(&Source::ThreadBegan);
  return state.thread_exit.Watch([](void*) {
    if (const SessionRef session{SessionRef::kRecording})
      session->ForEachSource(&Source::ThreadEnded);
    signal_stack::Withdraw();
  });
}

void HandleForks() {
  if (state.handles_forks.exchange(true)) return;
  const ReentryGuard guard;
  RegisterForkHandlers(BeforeFork, AfterForkInParent, AfterForkInChild);
}

}  // namespace seep::lifecycle
