#include "interpose/sources/census/census_source.h"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "interpose/base/arena.h"
#include "interpose/base/clock.h"
#include "interpose/base/fork_gate.h"
#include "interpose/format/command_line.h"

namespace seep {
namespace {

// A short command should not pay for a last census, or for reading its limits.
constexpr uint64_t kShortLife = 50 * kMillisecond;
constexpr uint64_t kSmallProcess = 16 << 20;

// The process's exit waits for the last census.
constexpr uint64_t kLongestLastCensus = kSecond;

// Limits are read at most this often, since the kernel sums a cgroup's statistics over all its CPUs
// and descendants.
constexpr uint64_t kLimitPeriod = 500 * kMillisecond;

}  // namespace

void CensusSource::UseTable(bool in_host_table) {
  in_host_table_ = in_host_table;
  files_.SetTable(in_host_table);
}

void CensusSource::HoldFiles() {
  files_.OpenAll();
  if (collector_.events.Wants(format::Event::kMemory) && progress_.limit_age != 0)
    ReadLimits(collector_.process.Age());
}

void CensusSource::CloseFiles() {
  files_.Close();
  memory_limit_.Close();
  progress_.is_limit_open = false;
}

void CensusSource::Start() {
  const fork_gate::Guard no_fork(2 * kSecond);
  allocator_.Find(collector_.process.allocator);
}

void CensusSource::BeforeTick(Gauges& gauges) {
  const ProcFiles::Resident resident = ReadResident();
  gauges.resident_bytes = resident.bytes;
  gauges.resident_file_bytes = resident.file_bytes;
}

CensusSchedule::Reading CensusSource::Read(const Occasion& occasion) {
  CensusSchedule::Reading now{collector_.process.Age(), files_.ReadResident().bytes, 0,
                              occasion.is_host_busy};
  if (const auto tables = collector_.tables.LockToRead()) {
    now.recorded = tables->totals.live_bytes() + tables->totals.mapped_bytes();
  }
  return now;
}

void CensusSource::ReadLimits(uint64_t age) {
  if (!progress_.is_limit_open) {
    std::array<char, 4096> buffer{};
    std::string_view most_areas = ReadStart("/proc/sys/vm/max_map_count", buffer);
    progress_.limits.areas = TakeNumber(most_areas);
    std::string_view machine = ReadStart("/proc/meminfo", buffer);  // begins with MemTotal, in KiB
    machine = From(machine, machine.find_first_of("0123456789"));
    progress_.limits.machine_memory = TakeNumber(machine) << 10;
    memory_limit_.Open(ReadStart("/proc/self/cgroup", buffer), collector_.output.cgroup_root.view(),
                       in_host_table_);
    progress_.is_limit_open = true;
  }
  progress_.limits.memory = memory_limit_.Read();
  progress_.limit_age = std::max<uint64_t>(age, 1);
}

void CensusSource::WarnOfNoLedger() {
  if (std::exchange(progress_.has_warned, true)) return;
  const bool has_proc = files_.ReadResident().bytes != 0;
  collector_.Warn({"no_ledger:",
                   progress_.census_age == 0
                       ? "There is no breakdown of resident memory, because "
                       : "The breakdown of resident memory ends early, because ",
                   has_proc ? "the process could not read its maps, pagemap and mem in /proc/self. "
                              "The kernel forbids that to a process that has changed its user."
                            : "/proc could not be read. Mount it for the process."});
}

// The survey adds a kilobyte or two to the file, so only some censuses have it.
bool CensusSource::WantsSharing(const Occasion& occasion) const {
  const ProcessInfo& process = collector_.process;
  return (process.forks != 0 || !process.IsFirst() || process.began_late) &&
         (occasion.kind == Occasion::kEnd || process.Age() >= progress_.sharing_age / 4 * 5);
}

// The tool gives an attached process its title.
void CensusSource::ReadTitle() {
  if (collector_.output.IsAttached()) return;
  std::array<char, 512> words{};
  std::array<char, 32> name{};
  std::string_view first_word = ReadStart("/proc/self/cmdline", words);
  std::string_view line = ReadStart("/proc/self/comm", name);
  if (first_word.empty() || line.empty()) return;
  const ProcessInfo& process = collector_.process;
  progress_.title.Clear().Append(process.WithoutArguments(
      format::TitleOf(TakeUntil(first_word, '\0'), TakeUntil(line, '\n'), process.program.view())));
}

Census::Result CensusSource::Take(const Occasion& occasion, SharingSurvey* sharing) {
  const ProcessInfo& process = collector_.process;
  const bool is_last = occasion.kind == Occasion::kEnd;
  const auto is_in_time = [deadline = clock::Now() + kLongestLastCensus] {
    return clock::Now() < deadline;
  };

  return progress_.census->Take(
      files_,
      {.has_relatives = process.forks != 0 || process.origin == format::Origin::kForked,
       .began_late = process.began_late,
       .may_ask_allocator = !is_last && (occasion.kind != Occasion::kStart || process.began_late) &&
                            (allocator_.survives_fork() || !process.had_threads_at_fork),
       .sharing = sharing,
       .keep_going = is_last ? KeepGoing(is_in_time) : occasion.keep_going});
}

void CensusSource::Measure(const Occasion& occasion, ChunkBuffer& records) {
  if (!collector_.events.Wants(format::Event::kMemory) || occasion.kind == Occasion::kFailure)
    return;
  const CensusSchedule::Reading now = Read(occasion);
  const bool is_short = now.nanos < kShortLife && now.resident < kSmallProcess;
  if ((occasion.kind == Occasion::kEnd && is_short) ||
      (occasion.kind == Occasion::kPeriodic && !progress_.schedule.IsDue(now))) {
    return;
  }
  if (progress_.census == nullptr) {
    void* memory = arena::Map(sizeof(Census), arena::Priority::kEssential);
    if (memory == nullptr) return;
    progress_.census = new (memory) Census(collector_, allocator_);
  }

  const clock::CostMeter cost;
  SharingSurvey sharing(collector_.process.is_fork);
  const bool wants_sharing = WantsSharing(occasion);
  const Census::Result result = Take(occasion, wants_sharing ? &sharing : nullptr);
  progress_.is_whole = result == Census::Result::kTaken;
  if (progress_.is_whole) {
    progress_.census_age = collector_.process.Age();
    if (wants_sharing) {
      progress_.sharing_age = progress_.census_age;
      sharing.Encode(records);
    }
    if (!is_short) ReadTitle();
    if (!is_short && (progress_.limit_age == 0 || now.nanos > progress_.limit_age + kLimitPeriod)) {
      ReadLimits(now.nanos);
    }
  }
  if (result == Census::Result::kUnreadable) WarnOfNoLedger();
  progress_.schedule.Taken(now, cost.Nanos(kMillisecond));
  Encode(false, records);
}

void CensusSource::Encode(bool stands_alone, ChunkBuffer& records) {
  if (!progress_.is_whole) return;
  EncodeCensus(*progress_.census, progress_.limits, progress_.census_age / kMicrosecond,
               collector_.process.allocator.may_miss_blocks, progress_.title.view(), stands_alone,
               records);
}

void CensusSource::ForgetWritten() {
  if (progress_.census != nullptr) progress_.census->usage().ForgetWritten();
  progress_.schedule = {};
}

// The parent's census is abandoned, since it may have been changing.
void CensusSource::ChildAfterFork(bool) {
  files_.DropAfterFork();
  memory_limit_.DropAfterFork();
  progress_ = {};
}

}  // namespace seep
