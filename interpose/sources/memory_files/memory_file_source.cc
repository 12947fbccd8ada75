#include "interpose/sources/memory_files/memory_file_source.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <new>

#include "interpose/base/clock.h"
#include "interpose/base/system.h"
#include "interpose/format/control.h"

namespace seep {
namespace {

constexpr std::string_view kMemfdPrefix = "/memfd:";
constexpr std::string_view kSegmentFolder = "/dev/shm/";

// A sweep is paid for by a wait of this many times its cost. Where no such file is known, it only
// looks for those that have come past the hooks, as over a socket.
constexpr uint64_t kWaitWithFiles = 200;
constexpr uint64_t kWaitWithoutFiles = 2000;
constexpr uint64_t kLeastWaitWithoutFiles = kSecond;
// Sizes that are old look level. So while they change, a young process is swept this often for each
// doubling of its age, as far as these shorter waits allow.
constexpr uint64_t kSweepsPerAge = 32;
constexpr uint64_t kLeastWait = 20;
constexpr uint64_t kLeastWaitWhenBusy = 50;

// The process's exit waits for the last sweep.
constexpr uint64_t kLongestRefresh = kSecond / 2;

constexpr uint32_t kStepsBetweenPauses = 256;

uint64_t BytesOf(const struct stat& status) { return status.st_blocks * uint64_t{512}; }

}  // namespace

// A file system that has a server may ask it, so each device is asked only once.
bool MemoryFileSource::IsInMemory(int descriptor, uint64_t device) {
  if (major(device) != 0) return false;
  std::atomic<uint64_t>& known = devices_[device % devices_.size()];
  if (const uint64_t entry = known; entry / 2 == device) return entry % 2 != 0;
  struct statfs system {};
  const bool is_tmpfs =
      Syscall(SYS_fstatfs, descriptor, &system) == 0 && system.f_type == TMPFS_MAGIC;
  known = 2 * device + (is_tmpfs ? 1 : 0);
  return is_tmpfs;
}

void MemoryFileSource::Opened(uint32_t entry_point, int descriptor, std::string_view segment) {
  struct stat status {};
  if (Syscall(SYS_fstat, descriptor, &status) != 0 || !S_ISREG(status.st_mode) ||
      !IsInMemory(descriptor, status.st_dev))
    return;
  MemoryFile file{.key = MemoryFileTable::KeyOf(status.st_dev, status.st_ino),
                  .descriptor = descriptor,
                  .has_origin = true,
                  .is_found = true};
  if (!segment.empty()) file.path.Append(kSegmentFolder).Append(BaseName(segment));
  const CallContext call(collector_, entry_point, CallContext::kCommit);
  if (const auto tables = collector_.tables.Lock()) {
    file.series = call.SeriesIn(*tables, format::Resource::kMemoryFile);
    table_.Add(file);
    has_files_ = has_changed_ = true;
  }
}

uint32_t MemoryFileSource::SeriesWithoutOrigin(Tables& tables) {
  const std::array stack = {format::Frame::Named(collector_.texts.Intern(
      format::TextKind::kEntryPoint, {"files in memory that no hook saw being opened"}))};
  return tables.SeriesFor(stack, StackTable::Hash(stack), 0, format::Resource::kMemoryFile);
}

// Only a file that is likely to be in memory gets a stat, which could otherwise wait for a server.
void MemoryFileSource::Examine(int folder, const char* number) {
  std::array<char, 32> buffer{};
  const long length = Syscall(SYS_readlinkat, folder, number, buffer.data(), buffer.size());
  const std::string_view path(buffer.data(), std::max(length, 0L));
  const bool is_memfd = path.starts_with(kMemfdPrefix);
  if (!path.starts_with('/') ||
      (is_memfd && From(path, kMemfdPrefix.size()).starts_with(format::kMemoryFileName)))
    return;
  std::string_view digits = number;
  const auto descriptor = static_cast<int>(TakeNumber(digits));
  const bool is_surely_in_memory = is_memfd || path.starts_with(kSegmentFolder);
  if (!is_surely_in_memory) {
    const auto tables = collector_.tables.Lock();
    if (!tables || !table_.HasDescriptor(descriptor)) return;
  }

  struct stat status {};
  if (Syscall(SYS_newfstatat, folder, number, &status, 0) != 0) return;
  const auto tables = collector_.tables.Lock();
  if (!tables) return;
  const uint64_t key = MemoryFileTable::KeyOf(status.st_dev, status.st_ino);
  MemoryFile* file = table_.Find(key);
  if (file == nullptr && is_surely_in_memory && status.st_nlink == 0)
    file =
        table_.Add({.key = key, .series = SeriesWithoutOrigin(*tables), .descriptor = descriptor});
  if (file == nullptr) return;
  file->descriptor = descriptor;
  file->is_found = true;
  // A file that still has a name is the file system's, and would stay without the process.
  file->found_bytes = status.st_nlink == 0 || !file->path.view().empty() ? BytesOf(status) : 0;
}

// The folder is closed before each pause, in which the host could find its descriptor.
bool MemoryFileSource::SweepDescriptors(KeepGoing keep_going) {
  alignas(dirent64) std::array<char, 4096> entries;
  bool has_any = false;
  for (long offset = 0;;) {
    const int folder = OpenFile("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    if (folder < 0) return false;
    const long size = offset != 0 && Syscall(SYS_lseek, folder, offset, SEEK_SET) < 0
                          ? -1
                          : Syscall(SYS_getdents64, folder, entries.data(), entries.size());
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      if (entry->d_name[0] != '.') Examine(folder, static_cast<const char*>(entry->d_name));
      has_any |= entry->d_name[0] != '.';
      offset = entry->d_off;
      at += entry->d_reclen;
    }
    CloseFile(folder);
    // The list is empty once the main thread has ended.
    if (size < static_cast<long>(entries.size() / 2)) return size >= 0 && has_any;
    if (!keep_going()) return false;
  }
}

bool MemoryFileSource::SweepSegments(KeepGoing keep_going) {
  for (uint32_t index = 0;; ++index) {
    MemoryFile file;
    if (const auto tables = collector_.tables.Lock(); tables && index < table_.size()) {
      file = table_[index];
    } else {
      return true;
    }
    struct stat status {};
    if (file.is_found || file.path.view().empty()) continue;
    if (Syscall(SYS_newfstatat, AT_FDCWD, file.path.c_str(), &status, 0) == 0) {
      const auto tables = collector_.tables.Lock();
      if (tables && MemoryFileTable::KeyOf(status.st_dev, status.st_ino) == file.key &&
          table_.Find(file.key) == &table_[index]) {
        table_[index].is_found = true;
        table_[index].found_bytes = BytesOf(status);
      }
    }
    if (index % kStepsBetweenPauses == 0 && !keep_going()) return false;
  }
}

// What is mapped is charged to the line that mapped it.
bool MemoryFileSource::SubtractMappings(KeepGoing keep_going) {
  areas_.Begin(files_.Descriptor(ProcFiles::kMaps));
  uint32_t steps = 0;
  for (Area area; areas_.Next(area);) {
    if (area.inode != 0 && major(area.device) == 0) {
      const auto tables = collector_.tables.Lock();
      MemoryFile* file =
          tables ? table_.Find(MemoryFileTable::KeyOf(area.device, area.inode)) : nullptr;
      if (file != nullptr) file->found_bytes -= std::min(file->found_bytes, area.end - area.start);
    }
    if (++steps % kStepsBetweenPauses == 0 && !keep_going()) return false;
  }
  return !areas_.failed();
}

void MemoryFileSource::Sweep(KeepGoing keep_going) {
  const clock::CostMeter cost;
  swept_age_ = collector_.process.Age();
  if (const auto tables = collector_.tables.Lock()) table_.BeginSweep();
  if (SweepDescriptors(keep_going) && SweepSegments(keep_going)) {
    if (const auto tables = collector_.tables.Lock()) has_files_ = table_.size() > 0;
    if (has_files_ && SubtractMappings(keep_going)) {
      if (const auto tables = collector_.tables.Lock())
        has_changed_ = table_.FinishSweep(tables->totals);
    }
  }
  sweep_nanos_ = cost.Nanos(100 * kMicrosecond);
}

uint64_t MemoryFileSource::WaitAfterSweep(const Occasion& occasion) const {
  if (!has_files_) return std::max(kWaitWithoutFiles * sweep_nanos_, kLeastWaitWithoutFiles);
  const uint64_t usual = kWaitWithFiles * sweep_nanos_;
  const uint64_t least = (occasion.is_host_busy ? kLeastWaitWhenBusy : kLeastWait) * sweep_nanos_;
  return has_changed_ ? std::clamp(swept_age_ / kSweepsPerAge, least, usual) : usual;
}

void MemoryFileSource::Refresh(KeepGoing keep_going) {
  if (has_files_ && sweep_nanos_ < kLongestRefresh) Sweep(keep_going);
}

void MemoryFileSource::Measure(const Occasion& occasion, ChunkBuffer&) {
  // A first sweep after an attach finds what was there before.
  const bool is_due = occasion.kind == Occasion::kPeriodic
                          ? collector_.process.Age() >= swept_age_ + WaitAfterSweep(occasion)
                          : occasion.kind == Occasion::kStart && collector_.process.began_late;
  if (is_due && collector_.events.Wants(format::Event::kMemory)) Sweep(occasion.keep_going);
}

// The table is changed only under the lock that says whether a child may keep the totals.
void MemoryFileSource::ChildAfterFork(bool) {
  swept_age_ = sweep_nanos_ = 0;
  if (!has_files_ || collector_.tables.unlocked().totals.has_inherited()) return;
  new (&table_) MemoryFileTable;
  has_files_ = false;
}

}  // namespace seep
