#include "interpose/gperftools/profilers.h"

#include <link.h>

#include <atomic>
#include <csignal>
#include <cstring>

#include "interpose/base/environment.h"
#include "interpose/base/lock.h"
#include "interpose/base/reentry_guard.h"
#include "interpose/core/recorder.h"
#include "interpose/gperftools/cpu_profile.h"
#include "interpose/gperftools/heap_profile.h"
#include "interpose/gperftools/real_library.h"
#include "interpose/gperftools/variables.h"
#include "interpose/runtime/housekeeper.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/session.h"
#include "interpose/runtime/user_signal.h"
#include "unwinder/capture/modules.h"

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

constinit Lock turn;  // never taken by the housekeeper, for which its holder may be waiting
constinit bool is_loaded = false;
constinit bool sees_heap = false;  // in a recording without a file
constinit Toggle toggle;
constinit int dump_signal = 0;

void EndProfiles() {
  housekeeper::KeepBooksThroughExit(false);
  cpu_profile::Stop();
  heap_profile::Stop();
}

void RestartInChild(bool records) {
  turn.ResetAfterFork();
  cpu_profile::RestartInChild(records);
  heap_profile::RestartInChild(records);
  if (toggle.signal != 0) toggle.stem.Append('_').AppendNumber(ProcessId());
}

bool Borrow() {
  if (!recorder::Start()) {
    if (const int error = session::BeginWithoutFile()) {
      Complain({"cannot profile: ", std::strerror(error)});
      return false;
    }
    sees_heap = recorder::Wants(Event::kMemory);
    recorder::SetWanted(Event::kMemory, false);
  }
  const ReentryGuard guard;
  // Readers know a process's dumps by where libc is, so the first must have it too.
  PlacedModule libc;
  modules::Find(reinterpret_cast<uintptr_t>(&dl_iterate_phdr), libc);
  return recorder::Start();
}

// Follows every change.
void Settle() {
  const bool is_needed = cpu_profile::IsOn() || heap_profile::IsOn() || toggle.signal != 0;
  housekeeper::KeepBooksThroughExit(is_needed);
  if (identity.has_file) return;
  recorder::SetWanted(Event::kMemory, heap_profile::IsOn());
  if (!is_needed && !ReentryGuard::Inside()) housekeeper::Stop();
}

// Does `change` under a ReentryGuard, with a recording on if it `starts`.
template <typename Change>
void TakeTurn(bool starts, Change change) {
  if (!is_loaded) return;
  // Before the turn is taken, or a child that is forked meanwhile would find it taken for ever.
  session::Lend({EndProfiles, cpu_profile::FlushForFork, RestartInChild});
  const Holding holding(turn);
  if (!holding || (starts && !Borrow())) return;
  {
    const ReentryGuard guard;
    change();
  }
  Settle();
}

void StartHeap(const heap_profile::Request& request) {
  TakeTurn(true, [&] {
    if (identity.has_file ? recorder::Wants(Event::kMemory) : sees_heap) {
      return heap_profile::Start(request);
    }
    Complain(
        {"no heap profile: the program's calls to malloc do not reach seep, or the event "
         "memory is off"});
  });
}

// On the housekeeper.
void AttendToSignals() {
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
  if (number == dump_signal) heap_profile::AskForDump();
  if (number == toggle.signal) ++toggle.pending;
  housekeeper::RunErrand(AttendToSignals);
}

void StartCpuAsAsked(const Asked& asked) {
  TakeTurn(true, [&] {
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
  is_loaded = true;
  if (!reads_environment) return;
  const auto [cpu, heap, removes_old_dumps] =
      ReadVariables(!GetVariable(kCpuVariable).empty() && !HasRealCpuProfiler(),
                    !GetVariable(kHeapVariable).empty() && !HasRealHeapProfiler());
  if (!cpu.name.empty()) StartCpuAsAsked(cpu);
  if (heap.name.empty()) return;
  StartHeap({heap.name, heap.with_pid, true, removes_old_dumps, ReadHeapIntervals()});
  if (heap.signal != 0) dump_signal = ClaimSignal(heap.signal, OnSignal, "HEAPPROFILESIGNAL");
}

void EndAtExit() {
  // A child of vfork or of a raw clone has its parent's profiles.
  if ((!cpu_profile::IsOn() && !heap_profile::IsOn()) || identity.pid != ProcessId()) return;
  const ReentryGuard guard;
  heap_profile::DumpIfAsked();
  heap_profile::Dump("exit");
  EndProfiles();
}

bool StartCpuProfile(std::string_view path, const cpu_sampling::Filter& filter) {
  bool has_started = false;
  TakeTurn(true, [&] {
    has_started =
        cpu_profile::Start({.path = path, .period_nanos = ReadCpuPeriod(), .filter = filter});
  });
  return has_started;
}

void StopCpuProfile() {
  if (cpu_profile::IsOn()) TakeTurn(false, cpu_profile::Stop);
}

void StartHeapProfile(std::string_view prefix) {
  StartHeap({.prefix = prefix, .intervals = ReadHeapIntervals()});
}

void DumpHeapProfile(std::string_view reason) {
  // A signal handler has interrupted seep, which may hold the locks that a dump needs.
  if (ReentryGuard::Inside()) {
    heap_profile::AskForDump();
    return housekeeper::RunErrand(AttendToSignals);
  }
  const ReentryGuard guard;
  heap_profile::Dump(reason);
}

void StopHeapProfile() {
  if (!heap_profile::IsOn()) return;
  TakeTurn(false, [] {
    heap_profile::DumpIfAsked();
    heap_profile::Stop();
  });
}

}  // namespace seep::gperftools
