#include "interpose/runtime/timeline.h"

#include <fcntl.h>

#include <atomic>
#include <memory>

#include "interpose/base/system.h"
#include "interpose/core/recorder.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/recording_file.h"
#include "interpose/runtime/timeline_encoder.h"

namespace seep::timeline {
namespace {

// A process is established once it has lived this long and allocated this much, or at any age once
// its heap has grown a lot.
constexpr uint64_t kEstablishedAge = kSecond;
constexpr uint64_t kEstablishedAllocation = 64 << 10;
constexpr uint64_t kEstablishedGrowth = uint64_t{256} << 20;

constexpr uint64_t kSuddenGrowth = 16 << 20;
constexpr size_t kMaxUnwrittenBytes = 16 << 20;

constinit std::atomic<uint64_t> forks{0};
constinit std::atomic<uint64_t> collections{0};
constinit std::atomic<uint64_t> full_collections{0};

constinit std::atomic<bool> given_up{false};

constinit RecordingFile file;
constinit HeldFile statm;

struct Progress {
  TimelineEncoder encoder;
  ChunkBuffer unwritten;
  bool in_host_table = false;
  bool established = false;
  std::optional<uint64_t> first_live_bytes;
};
constinit Progress progress;

void OpenStatm() {
  // "self" is the main thread, and reads as zeroes once that has ended.
  for (const char* path : {"/proc/thread-self/statm", "/proc/self/statm"}) {
    if (statm.Descriptor() < 0) statm.Adopt(OpenFile(path, O_RDONLY), progress.in_host_table);
  }
}

Gauges ReadGauges() {
  OpenStatm();
  std::array<char, 128> buffer{};
  std::string_view pages = ReadStart(statm.Descriptor(), buffer);
  TakeNumber(pages);  // the size of the address space
  const uint64_t resident = TakeNumber(pages);
  const uint64_t shared = TakeNumber(pages);
  return {resident * kPageBytes, shared * kPageBytes, forks, collections, full_collections};
}

void CheckEstablished(const Tally& tally) {
  if (!progress.first_live_bytes) progress.first_live_bytes = tally.live_bytes();
  const bool old_enough = MonotonicNanos() - identity.start_nanos >= kEstablishedAge;
  progress.established |= (old_enough && tally.allocated_bytes() >= kEstablishedAllocation) ||
                          tally.live_bytes() >= *progress.first_live_bytes + kEstablishedGrowth;
}

bool Flush() {
  ChunkBuffer& unwritten = progress.unwritten;
  if (unwritten.failed()) return false;
  if (progress.established && !file.created()) file.Create(progress.in_host_table);
  if (file.created() && file.Append(unwritten.bytes(), progress.in_host_table)) {
    unwritten.Clear();
    if (progress.established) file.MarkEstablished();
  }
  return unwritten.bytes().size() <= kMaxUnwrittenBytes;
}

bool WriteTick(void (*ring)(), bool is_last) {
  ChunkBuffer& out = progress.unwritten;
  const Gauges gauges = ReadGauges();
  out.BeginChunk();
  if (const recorder::TallyAccess access; Tally* tally = access.get()) {
    progress.encoder.EncodeTick(*tally, gauges, out);
    CheckEstablished(*tally);
    const uint64_t peak = tally->peak_bytes();
    if (!is_last) recorder::WatchGrowth(peak + std::max(kSuddenGrowth, peak / 64), ring);
  }
  progress.encoder.EncodeDefinitions(out);
  // Frees have been missed since a lock stuck, and would pass for leaks.
  const bool giving_up = given_up || Lock::AnyStuck();
  if (is_last || giving_up) {
    const auto reason = giving_up ? format::EndReason::kGaveUp : format::EndReason::kExit;
    out.Nested(format::Record::kEnd,
               [&] { out.Number(format::EndField::kReason, static_cast<uint64_t>(reason)); });
  }
  out.EndChunk();
  return Flush() && !giving_up;
}

}  // namespace

uint64_t CountFork() { return ++forks; }

void CountCollection(bool is_full) {
  ++collections;
  if (is_full) ++full_collections;
}

void Enter(bool in_host_table) {
  progress.in_host_table = in_host_table;
  OpenStatm();  // while /proc is there: the host may go into a chroot
  if (file.created()) Flush();
}

void Leave() {
  file.Close();
  statm.Close();
}

int CreateFile() { return file.created() ? 0 : file.Create(progress.in_host_table); }

std::string_view FilePath() { return file.path().view(); }

bool Tick(void (*ring)()) { return WriteTick(ring, false); }

void GiveUp() { given_up = true; }

void End() {
  if (!file.created() && MonotonicNanos() - identity.start_nanos < kEstablishedAge) return;
  WriteTick(nullptr, true);
}

void RestartAfterFork() {
  file.DropAfterFork();
  statm.DropAfterFork();
  std::construct_at(
      &progress);  // abandons the parent's buffer, which may have been half way through growing
  forks = 0;
  collections = 0;
  full_collections = 0;
}

}  // namespace seep::timeline
