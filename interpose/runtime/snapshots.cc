#include "interpose/runtime/snapshots.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>

#include "interpose/base/environment.h"
#include "interpose/base/optional_calls.h"
#include "interpose/base/system.h"
#include "interpose/format/environment.h"
#include "interpose/format/quantity.h"
#include "interpose/format/signal_names.h"
#include "interpose/runtime/chunk_buffer.h"
#include "interpose/runtime/identity.h"
#include "interpose/runtime/user_signal.h"

namespace seep::snapshots {
namespace {

struct Settings {
  uint64_t period_nanos = 0;
  uint64_t growth = 0;
  uint64_t keep = 0;
  int signal = 0;
  void (*on_signal)() = nullptr;
};
constinit Settings settings;

struct Progress {
  uint64_t last_number = 0;
  uint64_t periods = 0;
  uint64_t heap_peak = 0;
  uint64_t resident_peak = 0;
};
constinit Progress progress;

constinit Path target;
constinit Path temporary;

void Handle(int) { settings.on_signal(); }

Path& NumberedStem(std::string_view recording) {
  if (recording.ends_with(format::kExtension)) recording.remove_suffix(format::kExtension.size());
  return target.Clear().Append(recording).Append(".snapshot-");
}

const char* NumberedPath(std::string_view recording, uint64_t number) {
  return NumberedStem(recording).AppendNumber(number, 4).Append(format::kExtension).c_str();
}

// Numbers go on from an earlier run's, so that the highest is always the latest.
uint64_t HighestNumber(std::string_view recording) {
  const std::string_view stem = BaseName(NumberedStem(recording).view());
  temporary.Clear().Append(First(target.view(), target.view().size() - stem.size()));
  const int folder = OpenFile(temporary.c_str(), O_RDONLY | O_DIRECTORY);
  uint64_t highest = 0;
  alignas(dirent64) std::array<char, 4096> entries{};
  for (long size = 0;
       (size = OptionalCall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      const std::string_view name = entry->d_name;
      std::string_view rest = From(name, stem.size());
      if (name.starts_with(stem)) highest = std::max(highest, TakeNumber(rest));
      at += entry->d_reclen;
    }
  }
  CloseFile(folder);
  return highest;
}

int CheckReplaceable() {
  struct stat status {};
  if (Syscall(SYS_newfstatat, AT_FDCWD, target.c_str(), &status, 0) != 0) return 0;
  if (!S_ISREG(status.st_mode)) return EINVAL;
  const int file = OpenFile(target.c_str(), O_RDONLY | O_NONBLOCK);
  const bool is_recorded_into = Syscall(SYS_flock, file, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
  CloseFile(file);
  return is_recorded_into ? EBUSY : 0;
}

int WriteWhole(std::string_view chunks) {
  if (const int error = CheckReplaceable()) return error;
  temporary.Clear().Append(target.view()).Append(".part");
  if (temporary.overflowed()) return ENAMETOOLONG;
  const int file = CreatePrivateFile(temporary.c_str());
  if (file < 0) return -file;
  // It belongs to no run, so that no report takes it for another process's recording.
  format::FileHeader header{.pid = static_cast<uint32_t>(identity.pid),
                            .state = format::kEstablished};
  header.crc = Crc32(BytesOf(header, offsetof(format::FileHeader, crc)));
  const bool written = WriteAt(file, BytesOf(header), 0) && WriteAt(file, chunks, sizeof header);
  const long result = written ? Rename(temporary.c_str(), target.c_str())
                              : -WhyNotWritable(file, sizeof header + chunks.size());
  CloseFile(file);
  if (result != 0) Unlink(temporary.c_str());
  return static_cast<int>(-result);
}

}  // namespace

int Configure(void (*on_signal)()) {
  using namespace format;
  const double period =
      ReadSetting(kSnapshotEveryVariable, ParseDuration, "a duration, such as 10m");
  settings = {.period_nanos = static_cast<uint64_t>(period * kSecond),
              .growth = ReadSetting(kSnapshotGrowthVariable, ParseSize, "a size, such as 100M"),
              .keep = ReadSetting(kSnapshotKeepVariable, ParseCount, "a number from 1 on"),
              .signal = ReadSetting(kSnapshotSignalVariable, ParseSignal,
                                    "a free signal, such as USR1 or RTMIN+1"),
              .on_signal = on_signal};
  if (settings.signal != 0)
    settings.signal = ClaimSignal(settings.signal, Handle, kSnapshotSignalVariable);
  return settings.signal;
}

std::string_view Due(uint64_t age_nanos, uint64_t heap_bytes, uint64_t resident_bytes) {
  if (progress.resident_peak == 0) progress.resident_peak = resident_bytes;
  // An untouched heap is not resident, and the Java heap is in no block.
  if (settings.growth != 0 && (heap_bytes >= progress.heap_peak + settings.growth ||
                               resident_bytes >= progress.resident_peak + settings.growth)) {
    progress.heap_peak = std::max(progress.heap_peak, heap_bytes);
    progress.resident_peak = std::max(progress.resident_peak, resident_bytes);
    return "a new peak";
  }
  if (settings.period_nanos == 0 || age_nanos / settings.period_nanos <= progress.periods)
    return "";
  progress.periods = age_nanos / settings.period_nanos;
  return "the timer";
}

int Save(std::string_view path, std::string_view recording, std::string_view chunks) {
  if (!path.empty()) {
    ExpandPath(path, identity.program.view(), false, target.Clear());
    return WriteWhole(chunks);
  }
  if (recording.empty()) return EINVAL;
  if (progress.last_number == 0) progress.last_number = HighestNumber(recording);
  NumberedPath(recording, progress.last_number + 1);
  if (const int error = WriteWhole(chunks)) return error;
  const uint64_t keep = settings.keep == 0 ? format::kDefaultSnapshotsKept : settings.keep;
  if (++progress.last_number > keep) {
    Unlink(NumberedPath(recording, progress.last_number - keep));
  }
  return 0;
}

void RestartAfterFork() { progress.last_number = progress.periods = 0; }

// The handler stays, since a signal that is on its way must not end the process.
void Forget() {
  settings = {.on_signal = settings.on_signal};
  progress = {};
}

}  // namespace seep::snapshots
