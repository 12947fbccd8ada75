#include "interpose/runtime/session.h"

#include <pthread.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/environment.h"
#include "interpose/base/fork_gate.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/base/system.h"
#include "interpose/core/recorder.h"
#include "interpose/core/sampler.h"
#include "interpose/core/texts.h"
#include "interpose/cpu/cpu_sampling.h"
#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "interpose/hooks/forwarding.h"
#include "interpose/hooks/system_hooks.h"
#include "interpose/ledger/allocator_statistics.h"
#include "interpose/runtime/coverage.h"
#include "interpose/runtime/housekeeper.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/marks.h"
#include "interpose/runtime/saved_symbols.h"
#include "interpose/runtime/snapshots.h"
#include "interpose/runtime/timeline.h"

namespace seep::session {
namespace {

constexpr uint64_t kPatience = 2 * kSecond;

constinit std::span<char*> arguments;
constinit Lock beginning;
constinit FixedString<64> interval;
constinit FixedString<64> max_memory;
constinit FixedString<64> events;
constinit FixedString<64> frequency;
constinit std::atomic<bool> holds_memory{false};
constinit std::atomic<void (*)(bool)> listener{nullptr};
constinit std::atomic<bool> handles_forks{false};
constinit Borrower borrower;

// The caller is inside seep, and counts as one. Threads that come later find recording stopped.
bool AwaitNoThreadInside() {
  const uint64_t deadline = MonotonicNanos() + kPatience;
  for (std::atomic<uint32_t> never{0}; ReentryGuard::ThreadsInside() > 1;) {
    if (MonotonicNanos() > deadline) return false;
    FutexWait(never, 0, kMillisecond / 4);
  }
  return true;
}

// If a thread will not leave the tables, they stay, and the next beginning tries again.
void Release() {
  EndBorrowing();
  recorder::Stop();
  coverage::Withdraw();
  if (!AwaitNoThreadInside()) return;
  if (const auto notify = listener.load()) notify(false);
  recorder::Forget();
  cpu_sampling::Forget();
  marks::Forget();
  saved_symbols::Forget();
  timeline::Forget();
  arena::UnmapAll();
  holds_memory = false;
}

void Establish() {
  coverage::Establish();
  allocator_statistics::Find(bindings.definitions[static_cast<size_t>(Hook::kMalloc)]);
  if (const auto notify = listener.load()) notify(true);
}

// On the housekeeper, so that the thread which was interrupted to attach goes on at once.
int PrepareLate() {
  if (holds_memory) Release();
  if (holds_memory) return EBUSY;
  holds_memory = true;
  {
    const fork_gate::Pass pass(kPatience);
    if (!recorder::Restart({interval.view(), max_memory.view(), events.view(), frequency.view()}))
      return EINVAL;
    Establish();
  }
  coverage::Extend(coverage::Caller::kHousekeeper);
  return 0;
}

void CleanUp() {
  snapshots::Forget();
  Release();
}

void PrepareFork() {
  fork_gate::BeforeFork();
  cpu_sampling::BeforeFork();
}

// A daemon's parent may be gone before its next tick, and its report should say that it forked.
void NoteForkInParent() {
  fork_gate::AfterForkInParent();
  cpu_sampling::AfterFork();
  if (housekeeper::Finished()) return;
  const ReentryGuard guard;
  if (borrower.forked_parent != nullptr) borrower.forked_parent();
  if (timeline::CountFork() == 1 && identity.origin == format::Origin::kFirst &&
      !identity.is_attached) {
    housekeeper::NoteFork();
  }
}

void RestartBooksInChild(bool records) {
  if (!records) recorder::Stop();
  RenewIdentityAfterFork();
  saved_symbols::ResetAfterFork();
  coverage::ResetAfterFork();
  const bool is_whole = recorder::RestartAfterFork();
  ResetThreadHooksAfterFork();
  cpu_sampling::RestartInChild(records);
  timeline::RestartAfterFork();
  if (records && !is_whole) {
    texts::Intern(
        format::TextKind::kWarning,
        {"inherited_blocks:The blocks that this process inherited at fork are not included."});
  }
}

void RestartInChild() {
  fork_gate::AfterForkInChild();
  ReentryGuard::ResetAfterFork();
  // Nobody is there to take the recording of an attached process's child.
  const bool records = !housekeeper::Finished() && !identity.is_attached && !beginning.held() &&
                       !recorder::Stopped();
  beginning.ResetAfterFork();
  housekeeper::ResetAfterFork(records);
  const ReentryGuard guard;
  if (holds_memory) RestartBooksInChild(records);
  if (borrower.forked_child != nullptr) borrower.forked_child(records);
  if (!records) return;
  marks::Forget();
  snapshots::RestartAfterFork();
  housekeeper::WatchMainThread();
  // Starting a thread calls free, and a program's own allocator unlocks only in a later handler.
  if (!coverage::ProgramDefinesMalloc()) housekeeper::LaunchInChild();
}

// The allocator must have started, so that its own child handler runs first.
void HandleForks() {
  if (!handles_forks.exchange(true)) {
    pthread_atfork(PrepareFork, NoteForkInParent, RestartInChild);
  }
}

enum class Occasion { kCall, kAttach, kBorrower };

int BeginLate(std::string_view output, const recorder::Settings& settings, Occasion occasion) {
  const bool is_attached = occasion == Occasion::kAttach;
  if (!beginning.TryAcquire()) return EBUSY;
  int error = EBUSY;
  if (housekeeper::AwaitRest()) {
    {
      const ReentryGuard guard;
      HandleForks();
      LearnLateIdentity(arguments, output, is_attached);
      identity.has_file = occasion != Occasion::kBorrower;
      interval.Clear().Append(settings.interval);
      max_memory.Clear().Append(settings.max_memory);
      events.Clear().Append(settings.events);
      frequency.Clear().Append(settings.frequency);
    }
    error = housekeeper::Start(
        {.waits = !is_attached,
         .snapshot_signal =
             occasion == Occasion::kCall ? snapshots::Configure(housekeeper::RequestSnapshot) : 0,
         .prepare = PrepareLate,
         .clean_up = CleanUp});
  }
  beginning.Release();
  return error;
}

}  // namespace

void RememberArguments(int argc, char** argv) { arguments = {argv, static_cast<size_t>(argc)}; }

void BeginAtLaunch() {
  if (!housekeeper::AwaitRest()) return;
  const bool preloaded = coverage::IsPreloaded();
  {
    const ReentryGuard guard;
    if (!(preloaded ? recorder::Start() : recorder::Restart(recorder::SettingsInEnvironment()))) {
      return;
    }
    holds_memory = true;
    LearnIdentity(arguments, preloaded);
    Establish();
    coverage::Extend(coverage::Caller::kHost);
  }
  const int error = housekeeper::Start(
      {.snapshot_signal = snapshots::Configure(housekeeper::RequestSnapshot), .clean_up = CleanUp});
  if (error == 0) return HandleForks();
  recorder::Stop();
  if (identity.origin != format::Origin::kFirst) return;
  const std::string_view path = timeline::FilePath();
  Complain({"not recording: cannot ", path.empty() ? "start a thread" : "write ", path, ": ",
            std::strerror(error)});
}

void LieDormant() {
  const ReentryGuard guard;
  Release();
}

int BeginByCall(std::string_view output) {
  const int error = BeginLate(output.empty() ? GetVariable(format::kOutputVariable) : output,
                              recorder::SettingsInEnvironment(), Occasion::kCall);
  if (error == 0) thread_sampler = {};
  return error;
}

int Attach(std::string_view options) {
  const format::AttachOptions parsed = format::ParseAttachOptions(options);
  return BeginLate(
      parsed.copy_path,
      {.interval = parsed.interval, .events = parsed.events, .frequency = parsed.frequency},
      Occasion::kAttach);
}

int BeginWithoutFile() {
  const recorder::Settings settings = recorder::SettingsInEnvironment();
  return BeginLate("", {settings.interval, settings.max_memory}, Occasion::kBorrower);
}

void Lend(const Borrower& new_borrower) {
  const ReentryGuard guard;
  borrower = new_borrower;
  HandleForks();
}

void EndBorrowing() {
  if (borrower.must_end != nullptr) borrower.must_end();
}

void SetListener(void (*new_listener)(bool begins)) { listener = new_listener; }

}  // namespace seep::session
