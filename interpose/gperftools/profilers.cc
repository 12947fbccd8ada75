#include "interpose/gperftools/profilers.h"

#include <link.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "interpose/base/environment.h"
#include "interpose/base/lock.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/base/user_signal.h"
#include "interpose/gperftools/cpu_profile.h"
#include "interpose/gperftools/heap_profile.h"
#include "interpose/gperftools/real_library.h"
#include "interpose/gperftools/variables.h"
#include "interpose/session/current_session.h"
#include "interpose/session/host_requests.h"
#include "interpose/session/lifecycle.h"
#include "interpose/session/listener.h"
#include "unwinder/modules.h"

namespace seep::gperftools {
namespace {

using format::Event;

// CPUPROFILESIGNAL turns profiling on and off, each time into the next numbered file.
struct Toggle {
  int signal = 0;
  Path stem;
  uint64_t period_nanos = 0;
  uint64_t next_number = 0;
  std::atomic<uint32_t> pending{0};
};

class Profilers final : public Listener {
 public:
  void Ending() override;
  void ParentAfterFork() override { cpu_profile::FlushForFork(); }
  void ChildAfterFork(bool records) override;

  Lock lock;  // never taken by the worker, for which its holder may be waiting
  bool is_loaded = false;
  bool sees_heap = false;  // in a recording without a file
  int dump_signal = 0;
};
constinit Profilers profilers;
constinit Toggle toggle;

void Profilers::Ending() {
  lifecycle::SampleThroughExit(false);
  cpu_profile::Stop();
  heap_profile::Stop();
}

void Profilers::ChildAfterFork(bool records) {
  lock.ResetAfterFork();
  cpu_profile::RestartInChild(records);
  heap_profile::RestartInChild(records);
  if (toggle.signal != 0) toggle.stem.Append('_').AppendNumber(ProcessId());
}

bool EnsureRecording() {
  const bool begins = !SessionRef();
  if (!ReentryGuard::Inside())
    lifecycle::UseThread();  // for the timers, and the signals that ask for dumps
  if (const int error = begins ? lifecycle::BeginWithoutFile() : 0) {
    PrintError({"cannot profile: ", std::strerror(error)});
    return false;
  }
  const SessionRef session;
  if (!session) return false;
  if (begins) {
    profilers.sees_heap = session->collector.events.Wants(Event::kMemory);
    session->collector.events.SetWanted(Event::kMemory, false);
  }
  // Readers know a process's dumps by where libc is, so the first dump must list it too.
  PlacedModule libc;
  modules::Find(reinterpret_cast<uintptr_t>(&dl_iterate_phdr), libc);
  return true;
}

// Makes a recording without a file record only what the profiles need, and ends it with the last.
void UpdateRecording() {
  const bool is_needed = cpu_profile::IsOn() || heap_profile::IsOn() || toggle.signal != 0;
  lifecycle::SampleThroughExit(is_needed);
  if (lifecycle::HasFile()) return;
  if (const SessionRef session{SessionRef::kAny})
    session->collector.events.SetWanted(Event::kMemory, heap_profile::IsOn());
  if (!is_needed && !ReentryGuard::Inside()) lifecycle::Stop();
}

// Calls change() under the lock and a ReentryGuard. If it `starts` a profile, a recording is on.
template <typename Change>
void ChangeProfiles(bool starts, Change change) {
  if (!profilers.is_loaded) return;
  // This comes before the lock, or a child that is forked meanwhile would find that held for ever.
  {
    const ReentryGuard guard;
    profilers.Register();
    lifecycle::HandleForks();
  }
  const LockGuard lock(profilers.lock);
  if (!lock || (starts && !EnsureRecording())) return;
  {
    const ReentryGuard guard;
    change();
    if (starts) CpuSource::PrepareThread();
  }
  UpdateRecording();
}

void StartHeap(const heap_profile::Request& request) {
  ChangeProfiles(true, [&] {
    if (lifecycle::HasFile() ? static_cast<bool>(SessionRef(SessionRef::kMemory))
                             : profilers.sees_heap) {
      return heap_profile::Start(request);
    }
    PrintError(
        {"no heap profile: the program's calls to malloc do not reach seep, or the event "
         "memory is off"});
  });
}

// This runs on the worker.
void HandleSignals() {
  heap_profile::DumpIfAsked();
  for (uint32_t count = toggle.pending.exchange(0); count > 0; --count) {
    if (cpu_profile::IsOn()) {
      cpu_profile::Stop();
      continue;
    }
    Path path(toggle.stem.view());
    path.Append('.').AppendNumber(toggle.next_number++);
    cpu_profile::Start({.path = path.view(), .period_nanos = toggle.period_nanos});
  }
}

void OnSignal(int number) {
  if (number == profilers.dump_signal) heap_profile::AskForDump();
  if (number == toggle.signal) ++toggle.pending;
  host_requests::RunInBackground(HandleSignals);
}

void StartCpuFromEnvironment(const ProfileRequest& asked) {
  ChangeProfiles(true, [&] {
    if (asked.signal == 0) {
      cpu_profile::Start({asked.name, asked.with_pid, true, ReadCpuPeriod()});
      return;
    }
    toggle.stem.Append(asked.name);
    if (asked.with_pid) toggle.stem.Append('_').AppendNumber(ProcessId());
    toggle.period_nanos = ReadCpuPeriod();
    toggle.signal = ClaimSignal(asked.signal, OnSignal, "CPUPROFILESIGNAL");
  });
}

}  // namespace

void Begin(bool reads_environment) {
  profilers.is_loaded = true;
  if (!reads_environment) return;
  const auto [cpu, heap, removes_old_dumps] =
      ReadVariables(!GetVariable(kCpuVariable).empty() && !HasRealCpuProfiler(),
                    !GetVariable(kHeapVariable).empty() && !HasRealHeapProfiler());
  if (!cpu.name.empty()) StartCpuFromEnvironment(cpu);
  if (heap.name.empty()) return;
  StartHeap({heap.name, heap.with_pid, true, removes_old_dumps, ReadHeapIntervals()});
  if (heap.signal != 0)
    profilers.dump_signal = ClaimSignal(heap.signal, OnSignal, "HEAPPROFILESIGNAL");
}

void EndAtExit() {
  if (!cpu_profile::IsOn() && !heap_profile::IsOn()) return;
  // A child of vfork or of a raw clone has its parent's profiles.
  const SessionRef session(SessionRef::kAny);
  if (!session || session->collector.process.pid != ProcessId()) return;
  heap_profile::DumpIfAsked();
  heap_profile::Dump("exit");
  profilers.Ending();
}

bool StartCpuProfile(std::string_view path, const CpuFilter& filter) {
  bool has_started = false;
  ChangeProfiles(true, [&] {
    has_started =
        cpu_profile::Start({.path = path, .period_nanos = ReadCpuPeriod(), .filter = filter});
  });
  return has_started;
}

void StopCpuProfile() {
  if (cpu_profile::IsOn()) ChangeProfiles(false, cpu_profile::Stop);
}

void StartHeapProfile(std::string_view prefix) {
  StartHeap({.prefix = prefix, .intervals = ReadHeapIntervals()});
}

void DumpHeapProfile(std::string_view reason) {
  // A signal handler has interrupted seep, which may hold the locks that a dump needs.
  if (ReentryGuard::Inside()) {
    heap_profile::AskForDump();
    return host_requests::RunInBackground(HandleSignals);
  }
  const ReentryGuard guard;
  heap_profile::Dump(reason);
}

void StopHeapProfile() {
  if (!heap_profile::IsOn()) return;
  ChangeProfiles(false, [] {
    heap_profile::DumpIfAsked();
    heap_profile::Stop();
  });
}

}  // namespace seep::gperftools
