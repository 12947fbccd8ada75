#include "interpose/gperftools/heap_profile.h"

#include <atomic>
#include <cstring>
#include <memory>

#include "interpose/base/lock.h"
#include "interpose/base/system.h"
#include "interpose/gperftools/heap_text.h"
#include "interpose/gperftools/profile_files.h"
#include "interpose/session/current_session.h"

namespace seep::gperftools::heap_profile {
namespace {

// Files are stamped by a clock that lags by up to a kernel tick.
constexpr uint64_t kStampLag = 10 * kMillisecond;

struct Progress {
  uint64_t live_bytes = 0;
  uint64_t freed_bytes = 0;
  uint64_t nanos = 0;

  uint64_t allocated_bytes() const { return live_bytes + freed_bytes; }
};

struct Profile {
  ProfileName prefix;
  Baseline baseline;
  Intervals intervals;
  Progress dumped;  // but `live_bytes` is the most in any dump
  uint64_t allocated_when_dumped = 0;
  uint64_t start_unix_nanos = 0;
  bool is_inherited = false;
};

constinit Lock lock;
constinit std::atomic<bool> is_on{false};
constinit std::atomic<bool> is_asked{false};
constinit Profile profile;
constinit uint64_t last_number = 0;  // goes on through Stop() and Start(), as in gperftools
constinit Path dump_path;

const char* PathOf(uint64_t number) {
  dump_path.Clear().Append(profile.prefix.view()).Append('.');
  return dump_path.AppendNumber(number, 4).Append(".heap").overflowed() ? "" : dump_path.c_str();
}

Progress ReadProgress() {
  const SessionRef session(SessionRef::kAny);
  if (!session) return {};
  const auto locked = session->collector.tables.LockToRead();
  const SeriesTotals& totals = session->collector.tables.unlocked().totals;
  return {totals.live_bytes(), totals.freed_bytes(), MonotonicNanos()};
}

bool Encode(ChunkBuffer& out) {
  const SessionRef session(SessionRef::kAny);
  return session && EncodeHeapProfile(session->collector.tables, profile.baseline, out);
}

void BeginIntervals() {
  const Progress now = ReadProgress();
  profile.allocated_when_dumped = now.allocated_bytes();
  profile.dumped = {std::max(now.live_bytes, profile.dumped.live_bytes), now.freed_bytes,
                    now.nanos};
}

int Save(std::string_view text) {
  // A wrapper script must not overwrite what the real library has written for its child.
  if (profile.is_inherited &&
      ModifiedNanos(PathOf(last_number)) > profile.start_unix_nanos - kStampLag) {
    profile.prefix.AddPid();
  }
  const int file = OpenProfile(PathOf(last_number));
  if (file < 0) return -file;
  const int error = FillProfile(file, text);
  CloseFile(file);
  return error;
}

void Write(std::string_view reason) {
  ChunkBuffer out;
  PathOf(++last_number);
  BeginIntervals();
  const int error = Encode(out) ? Save(out.bytes()) : ENOMEM;
  out.Unmap();
  if (error != 0) return PrintNotWritten(dump_path.view(), error);
  Print({"heap profile in ", dump_path.view(), " (", reason, ")"});
}

std::string_view DueReason() {
  const Progress now = ReadProgress();
  const auto has_risen = [](uint64_t from, uint64_t to, uint64_t interval) {
    return interval != 0 && to >= from + interval;
  };
  const Intervals& by = profile.intervals;
  if (has_risen(profile.allocated_when_dumped, now.allocated_bytes(), by.allocated_bytes))
    return "HEAP_PROFILE_ALLOCATION_INTERVAL";
  if (has_risen(profile.dumped.freed_bytes, now.freed_bytes, by.freed_bytes))
    return "HEAP_PROFILE_DEALLOCATION_INTERVAL";
  if (has_risen(profile.dumped.live_bytes, now.live_bytes, by.peak_bytes))
    return "HEAP_PROFILE_INUSE_INTERVAL";
  return has_risen(profile.dumped.nanos, now.nanos, by.nanos) ? "HEAP_PROFILE_TIME_INTERVAL" : "";
}

void DumpIfDue() {
  if (!lock.TryAcquire()) return;
  if (const std::string_view reason = is_on ? DueReason() : ""; !reason.empty()) Write(reason);
  lock.Release();
}

bool MarkEarlierBlocks(Session& session) {
  const auto tables = session.collector.tables.Lock();
  if (!tables) return false;
  tables->blocks.Filter([](Block& block) {
    block.is_earlier = 1;
    return true;
  });
  return profile.baseline.Take(*tables);
}

void End() {
  if (!is_on.exchange(false)) return;
  if (const SessionRef session{SessionRef::kAny}) {
    session->heap.SetObserver(nullptr);
    session->heap.SampleEverything(false);
  }
  profile.baseline.Drop();
}

}  // namespace

void Start(const Request& request) {
  const LockGuard guard(lock);
  const SessionRef session;
  if (!guard || is_on || !session) return;
  std::construct_at(&profile);
  profile.prefix.Set(request.prefix, request.with_pid);
  profile.intervals = request.intervals;
  profile.is_inherited = request.is_inherited;
  profile.start_unix_nanos = UnixNanos();
  for (uint64_t number = 1; request.removes_old_dumps && Unlink(PathOf(number)) == 0;) ++number;
  if (!MarkEarlierBlocks(*session)) return Print({"no heap profile: seep has run out of memory"});
  BeginIntervals();
  is_on = true;
  session->heap.SampleEverything(true);
  session->heap.SetObserver(DumpIfDue);
}

void Dump(std::string_view reason) {
  if (const LockGuard guard(lock); guard && is_on) Write(reason);
}

void AskForDump() { is_asked = true; }

// The request is taken under the lock, or Stop() could come between that and the dump.
void DumpIfAsked() {
  if (!is_asked) return;
  if (const LockGuard guard(lock); guard && is_asked.exchange(false) && is_on) Write("signal");
}

char* Text() {
  ChunkBuffer out;
  const LockGuard guard(lock);
  const bool has_text = guard && is_on && Encode(out);
  // libc calls the malloc that belongs to the program's free, which need not be seep's.
  char* text = has_text ? strndup(out.bytes().data(), out.bytes().size()) : strdup("");
  out.Unmap();
  return text;
}

void Stop() {
  if (const LockGuard guard(lock); guard) End();
}

bool IsOn() { return is_on; }

void RestartInChild(bool records) {
  lock.ResetAfterFork();
  last_number = 0;
  is_asked = false;
  profile.baseline = {};  // abandoned, since another thread may have been replacing it
  if (!records) End();
  if (!is_on) return;
  profile.prefix.AddPid();
  BeginIntervals();
}

}  // namespace seep::gperftools::heap_profile
