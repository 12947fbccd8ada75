#include "interpose/runtime/timeline.h"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <memory>

#include "interpose/base/system.h"
#include "interpose/core/recorder.h"
#include "interpose/core/texts.h"
#include "interpose/cpu/cpu_recorder.h"
#include "interpose/cpu/cpu_sampling.h"
#include "interpose/runtime/growth_watch.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/recording_file.h"
#include "interpose/runtime/size_cap.h"
#include "interpose/runtime/snapshots.h"
#include "interpose/runtime/timeline_encoder.h"

namespace seep::timeline {
namespace {

// A process is established once it has lived this long and allocated this much, or at any age once
// its heap has grown a lot.
constexpr uint64_t kEstablishedAge = kSecond;
constexpr uint64_t kEstablishedAllocation = 64 << 10;
constexpr uint64_t kEstablishedGrowth = uint64_t{256} << 20;

constexpr uint64_t kLongestLastCensus = kSecond;
constexpr size_t kMaxBytesWithoutFile = 16 << 20;
constexpr size_t kMaxUnwrittenBytes = 1 << 20;
constexpr uint64_t kRestPerByte = 250;  // nanoseconds

constinit std::atomic<uint64_t> forks{0};
constinit std::atomic<uint64_t> collections{0};
constinit std::atomic<uint64_t> full_collections{0};

constinit std::atomic<Collections (*)()> collection_reader{nullptr};

constinit std::atomic<bool> given_up{false};

constinit RecordingFile file;

struct Progress {
  TimelineEncoder encoder;
  ChunkBuffer unwritten;
  bool in_host_table = false;
  bool established = false;
  std::optional<uint64_t> first_live_bytes;
  GrowthWatch heap;
  GrowthWatch mapped;
  GrowthWatch resident;
  SizeCap cap;
  size_t last_tick_bytes = 0;
  uint64_t next_restoring = 0;
};
constinit Progress progress;

Gauges ReadGauges() {
  const ProcFiles::Resident resident = ledger::ReadResident();
  progress.resident.Recorded(resident.bytes);
  const auto read = collection_reader.load();
  const Collections counts = read != nullptr ? read() : Collections{collections, full_collections};
  return {resident.bytes, resident.file_bytes, forks,
          counts.all,     counts.full,         cpu_sampling::ProcessNanos()};
}

void Warn(std::string_view keyed_sentence) {
  texts::Intern(format::TextKind::kWarning, {keyed_sentence});
}

bool HasAges() {
  return recorder::Wants(format::Event::kMemory) || recorder::Wants(format::Event::kAlloc);
}

// The caller has access to the books.
void WatchBooks(void (*ring)()) {
  progress.heap.Seen(books::tally.live_bytes(), identity.Age());
  progress.mapped.Seen(books::tally.mapped_bytes(), identity.Age());
  books::WatchGrowth(progress.heap.limit(), progress.mapped.limit(), ring);
}

void CheckEstablished(const Tally& tally) {
  if (!progress.first_live_bytes) progress.first_live_bytes = tally.live_bytes();
  const bool old_enough = identity.Age() >= kEstablishedAge;
  const bool has_samples =
      tally.allocated_bytes() >= kEstablishedAllocation || tally.has_other_events();
  progress.established |= (old_enough && has_samples) ||
                          tally.live_bytes() >= *progress.first_live_bytes + kEstablishedGrowth;
}

bool Flush() {
  ChunkBuffer& unwritten = progress.unwritten;
  if (unwritten.failed()) return false;
  if (progress.established && !file.created()) file.Create(progress.in_host_table);
  if (!file.created()) return unwritten.bytes().size() <= kMaxBytesWithoutFile;
  const bool is_written = file.Append(unwritten.bytes(), progress.in_host_table);
  if (is_written) unwritten.Clear();
  if (is_written && progress.established) file.MarkEstablished();
  if (!file.WasTruncated()) file.MarkBehind(!is_written);
  return true;
}

// Changes then wait in the tally, which takes no more memory however long that lasts.
bool IsCongested() {
  if (progress.unwritten.bytes().size() > kMaxUnwrittenBytes) Flush();
  return (file.created() && progress.unwritten.bytes().size() > kMaxUnwrittenBytes) ||
         progress.cap.IsReached(file);
}

// Returns whether the file can take chunks again.
bool StartOver(std::string_view why) {
  if (!file.StartOver()) return false;
  progress.unwritten.Unmap();
  progress.encoder.Unmap();
  std::construct_at(&progress.encoder);
  ledger::StartOver();
  if (const books::Access access; access) {
    books::tally.ChangeAll();
    books::ages.ChangeAll();
  }
  Warn(why);
  return true;
}

bool WriteTick(void (*ring)(), std::optional<format::EndReason> end) {
  ChunkBuffer& out = progress.unwritten;
  if (file.WasTruncated() &&
      !StartOver("file_lost:The file was truncated while it was being written, so "
                 "what came before its first moment is lost."))
    return true;
  if (recorder::HasThinned()) {
    Warn(
        "thinned:The table of live samples filled up and was thinned. Sizes stay unbiased, but "
        "their errors are wider. --max-memory gives it more room.");
  }
  if (books::ages.has_overflowed()) {
    Warn(
        "ages_full:The table of ages filled up, so the verdict rests on growth and references "
        "alone. --max-memory gives it more room.");
  }
  while (file.created() && !IsCongested() && progress.encoder.EncodeBacklog(out)) Flush();
  if (!end && IsCongested()) return true;
  const Gauges gauges = ReadGauges();
  const size_t start = out.bytes().size();
  out.BeginChunk();
  if (const books::Access access(books::Access::kRead); access) {
    cpu_recorder::Settle();
    progress.encoder.EncodeTick(books::tally, gauges, out);
    if (HasAges()) progress.encoder.EncodeAges(books::ages, out);
    CheckEstablished(books::tally);
    progress.heap.Recorded(books::tally.live_bytes());
    progress.mapped.Recorded(books::tally.mapped_bytes());
    WatchBooks(ring);
  }
  progress.last_tick_bytes = out.bytes().size() - start;
  progress.encoder.EncodeDefinitions(out);
  // Frees have been missed since a lock stuck, and would pass for leaks.
  const bool giving_up = given_up || Lock::AnyStuck();
  if (end || giving_up) {
    const auto reason = giving_up ? format::EndReason::kGaveUp : *end;
    out.Nested(format::Record::kEnd,
               [&] { out.Number(format::EndField::kReason, static_cast<uint64_t>(reason)); });
  }
  out.EndChunk();
  progress.cap.Count(out.bytes().size() - start);
  return Flush() && !giving_up;
}

void Restore() {
  constexpr size_t kHeaderBytes = sizeof(format::FileHeader);
  progress.next_restoring = identity.Age() + std::max(kSecond, identity.Age() / 256);
  if (!file.BeginReplacement(progress.in_host_table)) return;
  if (file.EndReplacement(kHeaderBytes, kHeaderBytes)) {
    Warn(
        "file_restored:The file was deleted while it was being written. The process has written it "
        "again, whole.");
  } else if (StartOver("file_lost:The file was deleted while it was being written, and there was "
                       "no room for a copy. What came before its first moment is lost.")) {
    // Whoever deleted it wanted the space.
    if (file.BeginReplacement(progress.in_host_table))
      file.EndReplacement(kHeaderBytes, kHeaderBytes);
  }
  WriteTick(nullptr, std::nullopt);
}

}  // namespace

uint64_t CountFork() { return ++forks; }

void CountCollection(bool is_full) {
  ++collections;
  if (is_full) ++full_collections;
}

void SetCollectionReader(Collections (*read)()) { collection_reader = read; }

void Enter(bool in_host_table) {
  progress.in_host_table = in_host_table;
  ledger::Enter(in_host_table);
  if (file.created()) Flush();
}

void Leave() {
  file.Close();
  ledger::Leave();
}

int CreateFile() { return file.created() ? 0 : file.Create(progress.in_host_table); }

std::string_view FilePath() { return file.path().view(); }

int Descriptor() { return file.Descriptor(); }

bool Tick(void (*ring)()) { return WriteTick(ring, std::nullopt); }

bool WatchGrowth(uint64_t resident_bytes, void (*ring)()) {
  if (IsCongested()) return false;
  if (const books::Access access(books::Access::kRead); access) WatchBooks(ring);
  progress.resident.Seen(resident_bytes, identity.Age());
  return resident_bytes > progress.resident.limit();
}

uint64_t RestAfterTick() {
  return recorder::WantsDetail() ? 0 : std::min(progress.last_tick_bytes * kRestPerByte, kSecond);
}

void TendFile(bool (*may_go_on)()) {
  if (file.WasTruncated()) Tick(nullptr);
  if (file.WasDeleted() && identity.Age() >= progress.next_restoring) Restore();
  if (progress.cap.IsDue(file)) progress.cap.Merge(file, progress.in_host_table, may_go_on);
}

uint32_t Replacements() { return file.replacements(); }

bool Census(ledger::Occasion occasion, bool (*may_go_on)()) {
  if (IsCongested() || !ledger::TakeCensus(occasion, forks != 0, may_go_on)) return true;
  ChunkBuffer& out = progress.unwritten;
  const size_t start = out.bytes().size();
  out.BeginChunk();
  ledger::EncodeLastCensus(false, out);
  progress.encoder.EncodeDefinitions(out);
  out.EndChunk();
  progress.cap.Count(out.bytes().size() - start);
  return Flush();
}

bool Scan(ledger::ScanOccasion occasion, bool (*may_go_on)()) {
  if (!file.created() || IsCongested()) return true;
  ChunkBuffer scan;  // of its own, since ticks are written meanwhile
  ledger::ScanReferences(occasion, may_go_on, scan);
  ChunkBuffer& out = progress.unwritten;
  const size_t start = out.bytes().size();
  out.BeginChunk();
  progress.encoder.EncodeDefinitions(out);
  if (!scan.failed()) out.Append(scan.bytes());
  out.EndChunk();
  scan.Unmap();
  progress.cap.Count(out.bytes().size() - start);
  return Flush();
}

bool Answer(int64_t request) {
  ChunkBuffer& out = progress.unwritten;
  out.BeginChunk();
  out.Bytes(format::Record::kAnswer, BytesOf(request));
  out.EndChunk();
  return Flush();
}

int Snapshot(std::string_view path, std::string_view reason, bool (*may_go_on)()) {
  ChunkBuffer out;
  TimelineEncoder encoder;
  const Gauges gauges = ReadGauges();
  out.BeginChunk();
  out.Bytes(format::Record::kSnapshot, reason);
  if (const books::Access access(books::Access::kRead); access) {
    TimelineEncoder::EncodeLive(books::tally, gauges, out);
  }
  Census(ledger::Occasion::kRequested, may_go_on);
  ledger::EncodeLastCensus(true, out);
  encoder.EncodeDefinitions(out);
  out.EndChunk();
  const int error = out.failed() ? ENOMEM : snapshots::Save(path, FilePath(), out.bytes());
  out.Unmap();
  encoder.Unmap();
  if (error != 0 && path.empty()) {
    texts::Intern(format::TextKind::kWarning,
                  {"snapshot_failed:A snapshot could not be written: ", std::strerror(error), "."});
  }
  return error;
}

void GiveUp() { given_up = true; }

void End(format::EndReason reason, bool with_census) {
  if (!identity.has_file || (!file.created() && identity.Age() < kEstablishedAge)) return;
  TendFile([] { return false; });
  if (!WriteTick(nullptr, reason) || !with_census || !file.created()) return;
  static constinit uint64_t deadline = 0;
  deadline = MonotonicNanos() + kLongestLastCensus;
  Census(ledger::Occasion::kLast, [] { return MonotonicNanos() < deadline; });
}

void RestartAfterFork() {
  file.DropAfterFork();
  ledger::RestartAfterFork();
  Forget();  // abandons the parent's buffer, which may have been half way through growing
}

void Forget() {
  std::construct_at(&file);
  std::construct_at(&progress);
  ledger::Forget();
  forks = 0;
  collections = 0;
  full_collections = 0;
  given_up = false;
}

}  // namespace seep::timeline
