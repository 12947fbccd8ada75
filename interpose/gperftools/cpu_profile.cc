#include "interpose/gperftools/cpu_profile.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <optional>

#include "interpose/base/held_file.h"
#include "interpose/base/lock.h"
#include "interpose/base/system.h"
#include "interpose/gperftools/addresses.h"
#include "interpose/gperftools/baseline.h"
#include "interpose/gperftools/profile_files.h"
#include "interpose/session/current_session.h"

namespace seep::gperftools::cpu_profile {
namespace {

struct Profile {
  ProfileName path;
  decltype(State::profile_name) name_as_given{};
  HeldFile file;  // so that it can still be written after the program has given up its rights
  Baseline baseline;
  uint64_t period_nanos = 0;
  uint64_t start_nanos = 0;
  uint64_t written_nanos = 0;
  uint64_t next_flush_for_fork = 0;
  bool is_inherited = false;
  bool is_parents = false;
  bool owns_sampling = false;
};

constinit Lock lock;
constinit std::atomic<bool> is_on{false};
constinit Profile profile;

void AppendWords(ChunkBuffer& out, std::initializer_list<uint64_t> words) {
  for (const uint64_t word : words) out.Append(BytesOf(word));
}

// Calls visit(stacks, series, samples). Time in seep itself is left out.
template <typename Visit>
void ForEachSampled(Visit visit) {
  const SessionRef session(SessionRef::kAny);
  if (!session) return;
  // The lock fails in a handler that has interrupted its holder. Then the tables do not change
  // either.
  const auto locked = session->collector.tables.LockToRead();
  if (locked) session->cpu.Flush(*locked);
  const Tables& tables = session->collector.tables.unlocked();
  for (uint32_t index = 0; index < tables.stacks.series().size(); ++index) {
    const StackTable::Series& series = tables.stacks.series()[index];
    if (series.resource != format::Resource::kCpu) continue;
    const bool is_own = series.leaf != 0 && tables.stacks.nodes()[series.leaf - 1].frame ==
                                                format::Frame(format::Marker::kOwnTime).word();
    const uint64_t samples = profile.baseline.Since(tables, index).WholeBlocks();
    if (samples != 0 && !is_own) visit(tables.stacks, series, samples);
  }
}

bool Encode(ChunkBuffer& out) {
  std::optional<Addresses> addresses;
  AppendWords(out, {0, 3, 0, profile.period_nanos / kMicrosecond, 0});
  ForEachSampled([&](const StackTable& stacks, const StackTable::Series& series, uint64_t samples) {
    if (!addresses) addresses.emplace();  // under the lock, so that no stack has a newer module
    if (addresses->failed()) return;
    uint64_t depth = 0;
    addresses->ForEach(stacks, series, [&depth](uint64_t) { ++depth; });
    AppendWords(out, {samples, depth});
    addresses->ForEach(stacks, series, [&out](uint64_t address) { AppendWords(out, {address}); });
  });
  AppendWords(out, {0, 1, 0});
  if (!addresses) addresses.emplace();
  if (addresses->failed()) return false;
  addresses->AppendMap(out);
  return !out.failed();
}

int Save(std::string_view bytes) {
  // A wrapper script must not overwrite what the real library has written for its child.
  if (profile.is_inherited && profile.written_nanos != 0 &&
      ModifiedNanos(profile.path.c_str()) > profile.written_nanos) {
    profile.file.Close();
    profile.path.AddPid();
  }
  if (profile.file.Descriptor() < 0) {
    const int descriptor = OpenProfile(profile.path.c_str());
    if (descriptor < 0) return -descriptor;
    profile.file.Adopt(descriptor, true);
  }
  const int error = FillProfile(profile.file.Descriptor(), bytes);
  profile.written_nanos = ModifiedNanos(profile.path.c_str());
  return error;
}

bool Write() {
  ChunkBuffer out;
  const int error = Encode(out) ? Save(out.bytes()) : ENOMEM;
  out.Unmap();
  if (error != 0) PrintNotWritten(profile.path.view(), error);
  return error == 0;
}

void StopSampling() {
  const SessionRef session(SessionRef::kAny);
  if (!std::exchange(profile.owns_sampling, false) || !session) return;
  session->cpu.Stop();
  session->cpu.SetFilter({});
  session->collector.events.SetWanted(format::Event::kCpu, false);
}

bool StartSampling(Session& session, const Request& request) {
  if (session.collector.events.Wants(format::Event::kCpu)) {
    profile.period_nanos = session.collector.sampling.period_nanos;
    if (request.filter.accepts == nullptr) return true;
    Print({"a filter for CPU samples cannot be used together with seep's own event cpu"});
    return false;
  }
  profile.period_nanos = request.period_nanos;
  profile.owns_sampling = true;
  session.cpu.SetFilter(request.filter);
  session.collector.events.SetWanted(format::Event::kCpu, true);
  if (session.cpu.StartSampling(request.period_nanos)) return true;
  Print({"cannot sample CPU time in this process"});
  return false;
}

bool TakeBaseline(Session& session) {
  const auto tables = session.collector.tables.LockToRead();
  if (tables) session.cpu.Flush(*tables);
  return tables && profile.baseline.Take(*tables);
}

void End() {
  is_on = false;
  StopSampling();
  profile.file.Close();
  profile.baseline.Drop();
}

}  // namespace

bool Start(const Request& request) {
  const LockGuard guard(lock);
  if (!guard || (is_on && !profile.is_parents)) return false;
  End();
  std::construct_at(&profile);
  profile.path.Set(request.path, request.with_pid);
  std::ranges::copy(First(request.path, profile.name_as_given.size() - 1),
                    profile.name_as_given.begin());
  profile.is_inherited = request.is_inherited;
  profile.start_nanos = UnixNanos();
  const SessionRef session;
  is_on = session && TakeBaseline(*session) && StartSampling(*session, request) && Write();
  if (!is_on) End();
  return is_on;
}

void Flush() {
  if (const LockGuard guard(lock); guard && is_on) Write();
}

void FlushForFork() {
  if (!is_on || !lock.TryAcquire()) return;
  if (is_on && MonotonicNanos() >= profile.next_flush_for_fork) {
    profile.next_flush_for_fork = MonotonicNanos() + kSecond;
    Write();
  }
  lock.Release();
}

void Stop() {
  const LockGuard guard(lock);
  if (!guard || !is_on) return;
  StopSampling();
  Write();
  End();
}

bool IsOn() { return is_on; }

void Describe(State& state) {
  state = {};
  const LockGuard guard(lock);
  if (!guard || !is_on) return;
  state = {1, static_cast<time_t>(profile.start_nanos / kSecond), profile.name_as_given, 0};
  ForEachSampled([&state](const StackTable&, const StackTable::Series&, uint64_t samples) {
    state.samples_gathered += static_cast<int>(samples);
  });
}

void RestartInChild(bool records) {
  const bool was_changing = lock.held();
  lock.ResetAfterFork();
  if (was_changing) profile.baseline = {};
  if (was_changing || !records) return End();
  if (!is_on) return;
  profile.file.DropAfterFork();
  profile.baseline.Drop();
  profile.path.AddPid();
  profile.written_nanos = 0;
  profile.is_parents = true;
}

}  // namespace seep::gperftools::cpu_profile
