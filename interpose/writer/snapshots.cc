#include "interpose/writer/snapshots.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>

#include "interpose/base/folder.h"
#include "interpose/base/system.h"
#include "interpose/format/environment.h"
#include "interpose/writer/chunk_buffer.h"

namespace seep {
namespace {

// Returns 0 or an errno. A snapshot replaces only a regular file that nobody is recording into.
int CheckReplaceable(const Path& target) {
  struct stat status {};
  if (Syscall(SYS_newfstatat, AT_FDCWD, target.c_str(), &status, 0) != 0) return 0;
  if (!S_ISREG(status.st_mode)) return EINVAL;
  const int file = OpenFile(target.c_str(), O_RDONLY | O_NONBLOCK);
  const bool is_recorded_into = Syscall(SYS_flock, file, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
  CloseFile(file);
  return is_recorded_into ? EBUSY : 0;
}

}  // namespace

Path& Snapshots::NumberedStem(std::string_view recording) {
  if (recording.ends_with(format::kExtension)) recording.remove_suffix(format::kExtension.size());
  return target_.Clear().Append(recording).Append(".snapshot-");
}

const char* Snapshots::NumberedPath(std::string_view recording, uint64_t number) {
  return NumberedStem(recording).AppendNumber(number, 4).Append(format::kExtension).c_str();
}

// Numbers go on from an earlier run's, so that the highest is always the latest.
uint64_t Snapshots::HighestNumber(std::string_view recording) {
  const std::string_view stem = BaseName(NumberedStem(recording).view());
  temporary_.Clear().Append(First(target_.view(), target_.view().size() - stem.size()));
  uint64_t highest = 0;
  ForEachEntry(temporary_.c_str(), [&](std::string_view name) {
    std::string_view rest = From(name, stem.size());
    if (name.starts_with(stem)) highest = std::max(highest, TakeNumber(rest));
    return true;
  });
  return highest;
}

int Snapshots::WriteWhole(std::string_view chunks) {
  if (const int error = CheckReplaceable(target_)) return error;
  temporary_.Clear().Append(target_.view()).Append(".part");
  if (temporary_.overflowed()) return ENAMETOOLONG;
  const int file = CreatePrivateFile(temporary_.c_str());
  if (file < 0) return -file;
  // It belongs to no run, so that no report takes it for another process's recording.
  format::FileHeader header{.pid = static_cast<uint32_t>(process_.pid),
                            .state = format::kEstablished};
  header.crc = Crc32(BytesOf(header, offsetof(format::FileHeader, crc)));
  const bool written = WriteAt(file, BytesOf(header), 0) && WriteAt(file, chunks, sizeof header);
  const long result = written ? Rename(temporary_.c_str(), target_.c_str())
                              : -WhyNotWritable(file, sizeof header + chunks.size());
  CloseFile(file);
  if (result != 0) Unlink(temporary_.c_str());
  return static_cast<int>(-result);
}

std::string_view Snapshots::Due(uint64_t heap_bytes, uint64_t resident_bytes) {
  if (resident_peak_ == 0) resident_peak_ = resident_bytes;
  // An untouched heap is not resident, and the Java heap is in no block.
  if (settings_.growth_bytes != 0 && (heap_bytes >= heap_peak_ + settings_.growth_bytes ||
                                      resident_bytes >= resident_peak_ + settings_.growth_bytes)) {
    heap_peak_ = std::max(heap_peak_, heap_bytes);
    resident_peak_ = std::max(resident_peak_, resident_bytes);
    return "a new peak";
  }
  const uint64_t age_nanos = process_.Age();
  if (settings_.period_nanos == 0 || age_nanos / settings_.period_nanos <= periods_) return "";
  periods_ = age_nanos / settings_.period_nanos;
  return "the timer";
}

int Snapshots::Save(std::string_view path, std::string_view recording, std::string_view chunks) {
  if (!path.empty()) {
    process_.ExpandPath(path, process_.program.view(), false, target_.Clear());
    return WriteWhole(chunks);
  }
  if (recording.empty()) return EINVAL;
  if (last_number_ == 0) last_number_ = HighestNumber(recording);
  NumberedPath(recording, last_number_ + 1);
  if (const int error = WriteWhole(chunks)) return error;
  const uint64_t keep = settings_.keep == 0 ? format::kDefaultSnapshotsKept : settings_.keep;
  if (++last_number_ > keep) {
    Unlink(NumberedPath(recording, last_number_ - keep));
  }
  return 0;
}

}  // namespace seep
