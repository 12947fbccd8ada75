#include "interpose/writer/recording_writer.h"

#include <algorithm>

#include "interpose/base/clock.h"
#include "interpose/base/system.h"
#include "interpose/format/retention.h"

namespace seep {
namespace {

// A process is established once it has lived this long and allocated this much, or at any age once
// its heap has grown a lot.
constexpr uint64_t kEstablishedAge = kSecond;
constexpr uint64_t kEstablishedAllocation = 64 << 10;
constexpr uint64_t kEstablishedGrowth = uint64_t{256} << 20;

// These rises are half of the smallest that a verdict counts, with and without a stack.
constexpr uint64_t kLeastRecordedRise = 128 << 10;
constexpr uint64_t kLeastPrivateRise = 1 << 20;
// A process that is not established yet has only started up, unless it has come to this size.
constexpr uint64_t kLeastEarlyBytes = 16 << 20;

constexpr size_t kMaxBytesWithoutFile = 16 << 20;
constexpr size_t kMaxUnwrittenBytes = 1 << 20;
constexpr uint64_t kDelayNanosPerByte = 250;

constexpr std::string_view kTruncatedWarning =
    "file_lost:The file was truncated while it was being written, so the earlier part of the "
    "recording is lost.";
constexpr std::string_view kDeletedWarning =
    "file_lost:The file was deleted while it was being written, and there was no room for a copy. "
    "The earlier part of the recording is lost.";

}  // namespace

void RecordingWriter::Open(bool in_host_table, void (*on_growth)()) {
  file_.SetTable(in_host_table);
  on_growth_ = on_growth;
  if (file_.created()) Flush();
}

void RecordingWriter::ArmGrowthAlarm(Tables& tables) {
  const uint64_t age = collector_.process.Age();
  heap_.Seen(tables.totals.live_bytes(), age);
  mapped_.Seen(tables.totals.mapped_bytes(), age);
  tables.growth_alarm = {heap_.limit(), mapped_.limit(), on_growth_};
}

void RecordingWriter::CheckEstablished(const SeriesTotals& totals) {
  if (!first_live_bytes_) first_live_bytes_ = totals.live_bytes();
  const bool is_old_enough = collector_.process.Age() >= kEstablishedAge;
  const bool has_samples =
      totals.allocated_bytes() >= kEstablishedAllocation || totals.has_other_events();
  is_established_ |= (is_old_enough && has_samples) ||
                     totals.live_bytes() >= *first_live_bytes_ + kEstablishedGrowth;
}

void RecordingWriter::FollowFloors(const SeriesTotals& totals, const Gauges& gauges) {
  const uint64_t age = collector_.process.Age();
  private_bytes_ =
      gauges.resident_bytes - std::min(gauges.resident_bytes, gauges.resident_file_bytes);
  recorded_floors_.Add(age, totals.live_bytes() + totals.mapped_bytes());
  private_floors_.Add(age, private_bytes_);
}

// A recording that the user has asked for by `seep run`, or for more than growth, never passes.
uint32_t RecordingWriter::State() const {
  const ProcessInfo& process = collector_.process;
  const OutputSettings& output = collector_.output;
  const bool may_expire = !process.began_late;
  const bool may_pass = may_expire && (process.tool_pid == 0 || process.is_fork) &&
                        !output.keeps_short && !output.scans_at_end &&
                        collector_.events.wanted() == format::kDefaultEvents;
  const bool has_grown = is_established_ ? recorded_floors_.Rise() >= kLeastRecordedRise ||
                                               private_floors_.Rise() >= kLeastPrivateRise
                                         : private_bytes_ >= kLeastEarlyBytes;
  uint32_t state = format::LengthClass(process.Age() / kMillisecond) << format::kLengthShift;
  for (const auto& [is_set, bit] : {std::pair(is_established_, format::kEstablished),
                                    {is_behind_, format::kBehind},
                                    {may_expire, format::kMayExpire},
                                    {may_pass, format::kMayPass},
                                    {process.is_fork, format::kOfFork},
                                    {process.forks != 0, format::kHasForked},
                                    {has_grown, format::kHasGrown},
                                    {has_ended_, format::kHasEnded}}) {
    state |= is_set ? bit : 0;
  }
  return state;
}

int RecordingWriter::CreateFile() {
  if (file_.created()) return 0;
  file_.SetState(State());
  return file_.Create();
}

bool RecordingWriter::HasAnythingToEnd() const {
  return collector_.output.HasFile() &&
         (file_.created() || collector_.process.Age() >= kEstablishedAge);
}

bool RecordingWriter::Flush() {
  if (unwritten_.failed()) return false;
  if (is_established_) CreateFile();
  if (!file_.created()) return unwritten_.bytes().size() <= kMaxBytesWithoutFile;

  is_behind_ = !file_.Append(unwritten_.bytes());
  if (!is_behind_) unwritten_.Clear();
  file_.SetState(State());
  return true;
}

bool RecordingWriter::IsCongested() {
  if (unwritten_.bytes().size() > kMaxUnwrittenBytes) Flush();
  return (file_.created() && unwritten_.bytes().size() > kMaxUnwrittenBytes) ||
         cap_.IsReached(file_);
}

// Empties the file, so that the next tick holds everything. Returns whether it can take chunks.
bool RecordingWriter::Restart(std::string_view warning) {
  if (!file_.StartOver()) return false;
  unwritten_.Unmap();
  encoder_.Reset();
  has_restarted_ = true;
  if (const auto tables = collector_.tables.Lock()) {
    tables->totals.ChangeAll();
    tables->ages.ChangeAll();
  }
  collector_.Warn({warning});
  return true;
}

bool RecordingWriter::WriteTick(const Gauges& gauges, std::optional<format::EndReason> end) {
  if (file_.WasTruncated() && !Restart(file_.WasDeleted() ? kDeletedWarning : kTruncatedWarning)) {
    return true;
  }
  if (collector_.tables.unlocked().ages.has_overflowed()) {
    collector_.Warn(
        {"ages_full:The table of block ages filled up, so the verdict cannot use lifetimes, and "
         "rests on growth and references alone. --max-memory gives it more room."});
  }
  while (file_.created() && !IsCongested() && encoder_.EncodeBacklog(unwritten_)) Flush();
  if (!end && IsCongested()) return true;

  if (end) on_growth_ = nullptr;
  resident_.Recorded(gauges.resident_bytes);
  const size_t start = unwritten_.bytes().size();
  unwritten_.BeginChunk();
  if (const auto tables = collector_.tables.LockToRead()) {
    last_tick_nanos_ = clock::Now();
    last_gauges_ = gauges;
    encoder_.EncodeTick(last_tick_nanos_, *tables, gauges, unwritten_);
    if (collector_.events.wanted().AnyStaysLive()) encoder_.EncodeAges(tables->ages, unwritten_);
    CheckEstablished(tables->totals);
    FollowFloors(tables->totals, gauges);
    heap_.Recorded(tables->totals.live_bytes());
    mapped_.Recorded(tables->totals.mapped_bytes());
    ArmGrowthAlarm(*tables);
  }
  last_tick_bytes_ = unwritten_.bytes().size() - start;
  encoder_.EncodeDefinitions(unwritten_);

  // Once a lock is stuck, frees are missed, and their blocks would pass for leaks.
  const bool gives_up = has_given_up_ || Lock::AnyStuck();
  if (end || gives_up) {
    has_ended_ = true;
    const auto reason = gives_up ? format::EndReason::kGaveUp : *end;
    unwritten_.Nested(format::Record::kEnd, [&] {
      unwritten_.Number(format::EndField::kReason, static_cast<uint64_t>(reason));
    });
  }
  unwritten_.EndChunk();
  cap_.Count(unwritten_.bytes().size() - start);
  return Flush() && !gives_up;
}

void RecordingWriter::AddMissedTick(uint64_t nanos, const Gauges& present, bool was_host_busy) {
  uint64_t peak_time = nanos;
  if (const auto tables = collector_.tables.LockToRead()) peak_time = tables->totals.peak_time();
  if (nanos <= std::max(last_tick_nanos_, peak_time) || IsCongested()) return;
  // Resident memory was not measured meanwhile. That of a blocked host has stood still, and that of
  // a busy one has changed at a rate of which only the mean is known.
  if (was_host_busy && last_gauges_) {
    const double share = static_cast<double>(nanos - last_tick_nanos_) /
                         static_cast<double>(clock::Now() - last_tick_nanos_);
    for (const auto gauge : {&Gauges::resident_bytes, &Gauges::resident_file_bytes}) {
      uint64_t& bytes = (*last_gauges_).*gauge;
      bytes = static_cast<uint64_t>(static_cast<double>(bytes) * (1 - share) +
                                    static_cast<double>(present.*gauge) * share);
    }
  }
  last_tick_nanos_ = nanos;
  const size_t start = unwritten_.bytes().size();
  unwritten_.BeginChunk();
  if (const auto tables = collector_.tables.LockToRead())
    encoder_.EncodeTick(nanos, *tables, last_gauges_.value_or(present), unwritten_);
  encoder_.EncodeDefinitions(unwritten_);
  unwritten_.EndChunk();
  cap_.Count(unwritten_.bytes().size() - start);
}

bool RecordingWriter::WriteRecords(std::string_view records) {
  const size_t start = unwritten_.bytes().size();
  unwritten_.BeginChunk();
  encoder_.EncodeDefinitions(unwritten_);
  unwritten_.Append(records);
  unwritten_.EndChunk();
  cap_.Count(unwritten_.bytes().size() - start);
  return Flush();
}

bool RecordingWriter::WriteAnswer(int64_t request) {
  unwritten_.BeginChunk();
  unwritten_.Bytes(format::Record::kAnswer, BytesOf(request));
  unwritten_.EndChunk();
  return Flush();
}

uint64_t RecordingWriter::DelayAfterTick() const {
  if (collector_.sampling.WantsDetail()) return 0;
  return std::min(last_tick_bytes_ * kDelayNanosPerByte, kSecond);
}

bool RecordingWriter::WatchGrowth(uint64_t resident_bytes) {
  if (IsCongested()) return false;
  if (const auto tables = collector_.tables.LockToRead()) ArmGrowthAlarm(*tables);
  resident_.Seen(resident_bytes, collector_.process.Age());
  return resident_bytes > resident_.limit();
}

bool RecordingWriter::RestoreIfDeleted() {
  constexpr size_t kHeaderBytes = sizeof(format::FileHeader);
  const uint64_t age = collector_.process.Age();
  if (!file_.WasDeleted() || age < next_restore_) return false;
  next_restore_ = age + std::max(kSecond, age / 256);
  if (!file_.BeginReplacement()) return false;

  if (file_.EndReplacement(kHeaderBytes, kHeaderBytes)) {
    collector_.Warn(
        {"file_restored:The file was deleted while it was being written. The process has written "
         "it again, whole."});
  } else if (Restart(kDeletedWarning)) {
    // Emptying the deleted file has freed its space, so there may now be room for a new one.
    if (file_.BeginReplacement()) file_.EndReplacement(kHeaderBytes, kHeaderBytes);
  }
  return true;
}

void RecordingWriter::EnforceCaps(KeepGoing keep_going) {
  if (cap_.IsDue(file_)) cap_.Merge(file_, keep_going);
  sweep_.Poll(keep_going);
}

}  // namespace seep
