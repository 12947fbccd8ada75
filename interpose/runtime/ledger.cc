#include "interpose/runtime/ledger.h"

#include <memory>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/system.h"
#include "interpose/core/books.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"
#include "interpose/ledger/census_schedule.h"
#include "interpose/references/scan_schedule.h"
#include "interpose/runtime/census_encoder.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/rounds.h"
#include "interpose/runtime/scan_encoder.h"

namespace seep::ledger {
namespace {

// A short command should not pay for a last census, or for reading its limits.
constexpr uint64_t kShortLife = 50 * kMillisecond;
constexpr uint64_t kSmallProcess = 16 << 20;
// The kernel sums a cgroup's statistics over all its CPUs and descendants.
constexpr uint64_t kLimitPeriod = 500 * kMillisecond;

constinit ProcFiles files;
constinit MemoryLimit memory_limit;
constinit bool files_in_host_table = false;

struct Progress {
  Census* census = nullptr;
  CensusSchedule schedule;
  ScanSchedule scans;
  uint64_t census_age = 0;
  bool is_whole = false;
  bool has_complained = false;
  bool limit_is_open = false;
  uint64_t limit_age = 0;
  Limits limits;
};
constinit Progress progress;

CensusSchedule::Moment Now() {
  CensusSchedule::Moment now{identity.Age(), files.ReadResident().bytes, 0};
  if (const books::Access access(books::Access::kRead); access) {
    now.recorded = books::tally.live_bytes() + books::tally.mapped_bytes();
  }
  return now;
}

ScanSchedule::Moment ScanMoment() {
  ScanSchedule::Moment now{identity.Age(), files.ReadResident().bytes};
  if (const books::Access access(books::Access::kRead); access) {
    now.aging_bytes = books::ages.AgingBytes(MonotonicNanos(), true);
  }
  return now;
}

void ReadLimits(uint64_t age) {
  if (!progress.limit_is_open) {
    std::array<char, 4096> buffer{};
    std::string_view most_areas = ReadStart("/proc/sys/vm/max_map_count", buffer);
    progress.limits.areas = TakeNumber(most_areas);
    std::string_view machine = ReadStart("/proc/meminfo", buffer);  // begins with MemTotal, in KiB
    machine = From(machine, machine.find_first_of("0123456789"));
    progress.limits.machine_memory = TakeNumber(machine) << 10;
    memory_limit.Open(ReadStart("/proc/self/cgroup", buffer), identity.cgroup_root.view(),
                      files_in_host_table);
    progress.limit_is_open = true;
  }
  progress.limits.memory = memory_limit.Read();
  progress.limit_age = age;
}

void ComplainOnce() {
  if (std::exchange(progress.has_complained, true)) return;
  const bool has_proc = files.ReadResident().bytes != 0;
  texts::Intern(format::TextKind::kWarning,
                {"no_ledger:",
                 progress.census_age == 0 ? "There is no ledger of resident memory, because "
                                          : "The ledger of resident memory ends early, because ",
                 has_proc ? "the process could not read its maps, pagemap and mem in /proc/self. "
                            "A process that has changed its user may not."
                          : "/proc could not be read. Mount it for the process."});
}

}  // namespace

void Enter(bool in_host_table) {
  files_in_host_table = in_host_table;
  files.Open(in_host_table);
}

void Leave() {
  files.Close();
  memory_limit.Close();
  progress.limit_is_open = false;
}

void StartOver() {
  if (progress.census != nullptr) progress.census->usage().ForgetWritten();
  progress.schedule = {};
}

void RestartAfterFork() {
  files.DropAfterFork();
  memory_limit.DropAfterFork();
  Forget();  // abandons the parent's tables, which may have been changing
}

void Forget() { std::construct_at(&progress); }

ProcFiles::Resident ReadResident() {
  if (files.Descriptor(ProcFiles::kStatm) < 0) files.Open(files_in_host_table);
  return files.ReadResident();
}

bool TakeCensus(Occasion occasion, bool has_forked, bool (*may_go_on)()) {
  const CensusSchedule::Moment now = Now();
  const bool is_short = now.nanos < kShortLife && now.resident < kSmallProcess;
  if (recorder::IgnoresMemory() || (occasion == Occasion::kLast && is_short) ||
      (occasion == Occasion::kRegular && !progress.schedule.IsDue(now))) {
    return false;
  }
  if (progress.census == nullptr) {
    // Zeroed memory is a fresh one, and only what it uses becomes resident.
    progress.census = static_cast<Census*>(arena::Map(sizeof(Census), arena::Need::kEssential));
    if (progress.census == nullptr) return false;
  }
  const uint64_t cpu_before = ThreadCpuNanos();
  if (files_in_host_table) files.Open(true);  // the host may have closed them
  const Census::Result result = progress.census->Take(
      files, {.has_relatives = has_forked || identity.origin == format::Origin::kForked,
              .began_late = identity.began_late,
              .may_ask_allocator = occasion != Occasion::kLast &&
                                   (occasion != Occasion::kFirst || identity.began_late),
              .may_go_on = may_go_on});
  progress.is_whole = result == Census::Result::kTaken;
  if (progress.is_whole) {
    progress.census_age = identity.Age();
    if (!is_short && (!progress.limit_is_open || now.nanos > progress.limit_age + kLimitPeriod)) {
      ReadLimits(now.nanos);
    }
  }
  if (result == Census::Result::kUnreadable) ComplainOnce();
  progress.schedule.Taken(now, ThreadCpuNanos() - cpu_before);
  return progress.is_whole;
}

bool IsScanDue(bool is_mostly_idle) {
  if (!identity.scans_unasked || !progress.is_whole || recorder::IgnoresMemory()) return false;
  ScanSchedule::Moment now = ScanMoment();
  now.is_mostly_idle = is_mostly_idle;
  return progress.scans.IsDue(now);
}

void ScanReferences(ScanOccasion occasion, bool (*may_go_on)(), ChunkBuffer& out) {
  if (progress.census == nullptr) return;
  const ScanSchedule::Moment start = ScanMoment();
  const uint64_t cpu_before = ThreadCpuNanos();
  const bool is_automatic = occasion == ScanOccasion::kAutomatic;
  void* memory = arena::Map(sizeof(Scan), arena::Need::kEssential);
  Scan* scan = memory == nullptr ? nullptr : std::construct_at(static_cast<Scan*>(memory));
  const Scan::Result result =
      scan == nullptr ? Scan::Result::kNoRoom
                      : scan->Run(files, *progress.census, occasion == ScanOccasion::kStill,
                                  rounds::desk.exit_stack, may_go_on);
  if (result == Scan::Result::kDone) {
    EncodeScan(*scan, start.nanos / kMicrosecond, (identity.Age() - start.nanos) / kMicrosecond,
               is_automatic, out);
  } else if (result != Scan::Result::kAbandoned && !is_automatic) {
    texts::Intern(format::TextKind::kWarning,
                  {"scan_failed:A scan for references failed, because ",
                   result == Scan::Result::kNoRoom
                       ? "seep had too little memory left. --max-memory gives it more."
                       : "the process could not read its memory through /proc/self."});
  }
  if (scan != nullptr) std::destroy_at(scan);
  arena::Unmap(memory, sizeof(Scan));
  if (is_automatic) progress.scans.Taken(start, ThreadCpuNanos() - cpu_before);
}

void EncodeLastCensus(bool stands_alone, ChunkBuffer& out) {
  if (!progress.is_whole) return;
  EncodeCensus(*progress.census, progress.limits, progress.census_age / kMicrosecond, stands_alone,
               out);
}

}  // namespace seep::ledger
