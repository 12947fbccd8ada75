#include "interpose/session/lifecycle.h"

#include <pthread.h>

#include <cerrno>
#include <cstring>

#include "interpose/base/environment.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/held_file.h"
#include "interpose/base/user_signal.h"
#include "interpose/collect/sampler.h"
#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "interpose/session/background_thread.h"
#include "interpose/session/current_session.h"
#include "interpose/session/host_requests.h"
#include "interpose/session/listener.h"
#include "interpose/session/scheduler.h"
#include "interpose/session/thread_exit.h"
#include "unwinder/modules.h"

namespace seep::lifecycle {
namespace {

using enum Requests::Bit;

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
  Listener::NotifyAll(&Listener::Poll, Listener::Caller::kBackgroundThread);
  return 0;
}

// Returns how the recording has ended, or kSuspend.
Requests::Bit Record(Session& session, bool is_beginning) {
  Requests& requests = background_thread.requests;
  Scheduler scheduler(session, requests);
  if (!is_beginning) return scheduler.Run();

  session.ForEachSource(&Source::Start);
  const bool begins_run = session.collector.process.IsFirst() && session.collector.output.HasFile();
  if (begins_run) state.begin_error = session.writer.CreateFile();
  if (state.begin_error != 0) return state.late_sampling ? kStop : kFinish;
  if (begins_run) scheduler.Tick();
  requests.Acknowledge(kBegin);
  if (begins_run) scheduler.MeasureAtStart();
  return scheduler.Run();
}

void RunBackgroundThread() {
  const Requests& requests = background_thread.requests;
  // The last thread to end runs exit(), which has to flush the host's streams.
  const bool in_host_table = requests.has_main_thread_ended || !LeaveHostDescriptorTable();
  const bool is_beginning = requests.Has(kBegin);
  if (is_beginning && state.late_sampling) state.begin_error = CreateLateSession();

  Requests::Bit end = kStop;
  if (const SessionRef session(SessionRef::kAny); session && state.begin_error == 0) {
    session->OpenFiles(in_host_table, [] { background_thread.requests.Post(kGrowthTick); });
    end = Record(*session, is_beginning);
    // Finish() has cleared this if the process is exiting.
    const bool is_exit = end == kFinish && !IsActive();
    if (end != kSuspend && (!is_exit || !state.samples_through_exit)) {
      session->ForEachSource(&Source::Stop);
      current_session::Stop();
    }
    session->CloseFiles();
  }
  if (end != kSuspend) state.active_pid = 0;
  if (end == kStop) ReleaseSession();
}

int LaunchBackgroundThread() {
  int signal = state.output.snapshots.signal;
  if (signal != 0)
    signal = ClaimSignal(signal, host_requests::OnSnapshotSignal, format::kSnapshotSignalVariable);
  state.begin_error = 0;
  state.active_pid = ProcessId();
  background_thread.requests.pending = kBegin;
  background_thread.requests.ticked_marks = 0;
  background_thread.requests.idle_until = 0;
  if (const int error = background_thread.Launch(RunBackgroundThread, signal)) {
    state.active_pid = 0;
    return error;
  }
  if (state.output.IsAttached()) return 0;
  background_thread.Await(kBegin);
  return state.begin_error;
}

int BeginLate(Destination destination, std::string_view output,
              const SamplingSettings::Typed& typed) {
  if (!state.beginning.TryAcquire()) return EBUSY;
  int error = EBUSY;
  if (!IsActive() && background_thread.AwaitExit()) {
    {
      const ReentryGuard guard;
      HandleForks();
      state.output.Read(destination, output);
      state.late_sampling = SamplingSettings::Parse(typed);
    }
    error = state.late_sampling ? LaunchBackgroundThread() : EINVAL;
  }
  state.beginning.Release();
  return error;
}

// A preloaded library's first session may be there already, with what earlier constructors
// allocated.
bool CreateSessionAtLaunch() {
  const ReentryGuard guard;
  if (!state.is_preloaded) {
    const auto settings = SamplingSettings::Parse(SamplingSettings::Typed::FromEnvironment());
    if (!ReleaseSession() || !settings || !current_session::Create(*settings)) return false;
  }
  const SessionRef session;
  if (!session) return false;
  state.late_sampling.reset();
  state.output.Read(Destination::kFile, GetVariable(format::kOutputVariable));
  session->collector.output = state.output;
  session->collector.process.LearnAtLaunch(state.arguments, state.is_preloaded);
  Announce(*session);
  Listener::NotifyAll(&Listener::Poll, Listener::Caller::kHost);
  return true;
}

void BeforeFork() {
  fork_gate::BeforeFork();
  CpuSource::BlockForFork();
}

void AfterForkInParent() {
  fork_gate::AfterForkInParent();
  CpuSource::UnblockAfterFork();
  if (!IsActive()) return;
  const SessionRef session(SessionRef::kAny);
  if (!session) return;
  Listener::NotifyAll(&Listener::ParentAfterFork);
  // A daemon's parent may be gone before its next tick, and its report should say that it forked.
  ProcessInfo& process = session->collector.process;
  if (++process.forks == 1 && process.IsFirst() && !state.output.IsAttached()) {
    host_requests::UpdateFile(host_requests::kShortTimeout);
  }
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
  background_thread.ResetAfterFork();
  modules::ResetAfterFork();

  const ReentryGuard guard;
  if (!records) current_session::Stop();
  const SessionRef session(SessionRef::kAny);
  if (session) session->RestartAfterFork(records);
  Listener::NotifyAll(&Listener::ChildAfterFork, records);
  if (!records) return;
  WatchMainThread();

  // Starting a thread calls free, and a program's own allocator unlocks only in a later handler.
  // Such a child has no thread, and its only tick is its last. Starting one does not call malloc,
  // since glibc has just put the parent's stacks into its cache. That matters with tcmalloc, whose
  // locks a child may find held.
  if (!session->collector.process.allocator.is_in_program) background_thread.Relaunch();
}

// No thread can be made after unshare(CLONE_NEWPID), or at the limit on processes.
void FinishOnThisThread() {
  const SessionRef session(SessionRef::kAny);
  if (!session) return;
  if (!state.samples_through_exit) session->ForEachSource(&Source::Stop);
  session->OpenFiles(true, nullptr);
  session->WriteEnd(format::EndReason::kExit);
  session->CloseFiles();
}

}  // namespace

void Load(std::span<char*> arguments, bool is_preloaded) {
  state.arguments = arguments;
  state.is_preloaded = is_preloaded;
}

bool IsPreloaded() { return state.is_preloaded; }

bool IsActive() { return state.active_pid != 0; }

bool HasFile() { return state.output.HasFile(); }

void BeginAtLaunch() {
  if (IsActive() || !background_thread.AwaitExit() || !CreateSessionAtLaunch()) return;
  const int error = LaunchBackgroundThread();
  if (error == 0) return HandleForks();

  current_session::Stop();
  const SessionRef session(SessionRef::kAny);
  if (!session || !session->collector.process.IsFirst()) return;
  const std::string_view path = session->writer.file().path().view();
  PrintError({"not recording: cannot ", path.empty() ? "start a thread" : "write ", path, ": ",
              std::strerror(error)});
}

int BeginByCall(std::string_view output) {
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
      {.interval = parsed.interval, .events = parsed.events, .frequency = parsed.frequency});
}

int BeginWithoutFile() {
  SamplingSettings::Typed typed = SamplingSettings::Typed::FromEnvironment();
  typed.events = typed.frequency = "";
  return BeginLate(Destination::kNowhere, "", typed);
}

void AwaitCall() {
  const ReentryGuard guard;
  ReleaseSession();
}

bool Stop() {
  if (!IsActive() || !background_thread.IsRunning()) return false;
  background_thread.requests.Post(kStop);
  background_thread.AwaitExit();
  return true;
}

void Finish(const void* frame) {
  if (!IsActiveHere() || state.active_pid.exchange(0) == 0) return;
  background_thread.requests.exit_stack = reinterpret_cast<uintptr_t>(frame);
  if (background_thread.IsRunning()) {
    background_thread.Ask(kFinish);
  } else {
    FinishOnThisThread();
  }
  if (!state.samples_through_exit) current_session::Stop();
}

void FinishAndLeave() {
  const bool had_thread = background_thread.IsRunning();
  Finish();
  if (had_thread) background_thread.AwaitExit();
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

bool Suspend() {
  if (!background_thread.IsRunning()) return false;
  if (!state.output.IsAttached()) return background_thread.Suspend();

  if (const SessionRef session{SessionRef::kRecording}) {
    session->collector.Warn(
        {"detached:seep had to detach, since the program changed its namespaces or "
         "capabilities, or its main thread ended."});
  }
  if (!Stop()) background_thread.AwaitExit();
  return false;
}

void Resume() { background_thread.EndSuspension(IsActive()); }

void WatchMainThread() {
  state.main_thread_exit.Watch([](void*) { MainThreadEnded(); });
}

// The next background thread stays in the host's descriptor table.
void MainThreadEnded() {
  if (background_thread.requests.has_main_thread_ended) return;
  const bool is_suspended = Suspend();
  background_thread.requests.has_main_thread_ended = true;
  if (is_suspended) Resume();
}

bool WatchThread() {
  if (const SessionRef session{SessionRef::kRecording})
    session->ForEachSource(&Source::ThreadBegan);
  return state.thread_exit.Watch([](void*) {
    if (const SessionRef session{SessionRef::kRecording})
      session->ForEachSource(&Source::ThreadEnded);
  });
}

void HandleForks() {
  if (!state.handles_forks.exchange(true))
    pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
}

}  // namespace seep::lifecycle
