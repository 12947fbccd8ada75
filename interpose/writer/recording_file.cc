#include "interpose/writer/recording_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "interpose/base/folder.h"
#include "interpose/base/system.h"
#include "interpose/format/control.h"
#include "interpose/format/environment.h"
#include "interpose/format/retention.h"
#include "interpose/writer/chunk_buffer.h"
#include "interpose/writer/earlier_recordings.h"

namespace seep {
namespace {

// A link in a shared folder may have been planted.
constexpr int kOpenFlags = O_RDWR | O_NOFOLLOW | O_NONBLOCK;
constexpr int kMode = 0600;

bool InUse(int descriptor) {
  return Syscall(SYS_flock, descriptor, LOCK_EX | LOCK_NB) == -EWOULDBLOCK;
}

struct stat StatusOf(int descriptor) {
  struct stat status {};
  Syscall(SYS_fstat, descriptor, &status);
  return status;
}

// A file that is there already may be another user's, or a second name of something else. Root's
// may have been put there for a service that cannot create files.
int MakePrivate(int descriptor, const char* path) {
  const struct stat status = StatusOf(descriptor);
  const bool is_own = status.st_uid == Syscall(SYS_geteuid);
  if (!S_ISREG(status.st_mode) || (is_own && status.st_nlink == 1 && (status.st_mode & 077) == 0))
    return descriptor;
  const int fresh = CreatePrivateFile(path);
  if (fresh < 0 && status.st_nlink == 1 && (is_own || status.st_uid == 0)) {
    Syscall(SYS_fchmod, descriptor, kMode);
    return descriptor;
  }
  CloseFile(descriptor);
  return fresh;
}

int CreateInMemory() {
  constexpr int kCloseOnExec = 1;
  return static_cast<int>(Syscall(kMemfdCreate, format::kMemoryFileName, kCloseOnExec));
}

}  // namespace

const char* RecordingFile::PartPath() {
  return other_path_.Clear().Append(path_.view()).Append(".part").c_str();
}

void RecordingFile::MakePath(std::string_view program, bool make_unique, Path& path) const {
  path.Clear();
  if (!settings_.output.view().starts_with('/')) path.Append(process_.folder.view()).Append('/');
  process_.ExpandPath(settings_.output.view(), program, make_unique, path);
}

// A wrapper that soon calls exec leaves nothing behind. A recording worth having is not
// overwritten: it may be the evidence from before the restart.
void RecordingFile::ClearAwayEarlier(std::string_view program) {
  MakePath(program, !process_.IsFirst(), path_);
  const std::optional<format::FileHeader> header = FinishedHeader(path_.c_str());
  if (!header) return;

  MakePath(process_.program.view(), !process_.IsFirst(), other_path_);
  const bool in_the_way = other_path_.view() == path_.view();
  const bool is_of_run = header->run_id == process_.run_id;
  const auto to_the_end = [] { return true; };
  const uint32_t state =
      is_of_run ? header->state
                : JoinStatesOfRun(path_.c_str(), *header, settings_.output.view(), to_the_end);
  const bool is_worth_having =
      (state & format::kEstablished) != 0 || (!is_of_run && format::IsEvidence(state));
  if (is_worth_having && in_the_way) {
    KeepAsPrevious(path_, state);
  } else if (!is_worth_having && !in_the_way && is_of_run) {
    Unlink(path_.c_str());
  }
}

int RecordingFile::Claim(bool shared) {
  MakePath(process_.program.view(), shared, path_);
  if (path_.overflowed()) return -ENAMETOOLONG;
  int descriptor = OpenFile(path_.c_str(), kOpenFlags | O_CREAT | O_EXCL, kMode);
  if (descriptor == -EEXIST) {
    descriptor = OpenFile(path_.c_str(), kOpenFlags);
    if (descriptor >= 0 && !InUse(descriptor)) descriptor = MakePrivate(descriptor, path_.c_str());
  }
  if (descriptor < 0 || !InUse(descriptor)) return descriptor;
  CloseFile(descriptor);
  return -EBUSY;
}

int RecordingFile::Open() {
  if (settings_.IsAttached()) {
    path_.Clear();
    const int descriptor = CreateInMemory();
    InUse(descriptor);
    return descriptor;
  }
  const bool first = process_.IsFirst();
  if (first && !process_.previous_program.view().empty()) {
    ClearAwayEarlier(process_.previous_program.view());
  }
  ClearAwayEarlier(process_.program.view());
  const int descriptor = Claim(!first);
  return descriptor == -EBUSY && first ? Claim(true) : descriptor;
}

int RecordingFile::Create() {
  const int descriptor = Open();
  if (descriptor < 0) return -descriptor;

  // ext4 writes a file out when it is closed after a truncation, even if it was empty.
  if (StatusOf(descriptor).st_size != 0) Syscall(SYS_ftruncate, descriptor, 0);
  file_.Adopt(descriptor, in_host_table_);
  if (!WriteHeader(Descriptor())) {
    const int error = WhyNotWritable(Descriptor(), sizeof(format::FileHeader));
    file_.Close();
    return error;
  }
  size_ = sizeof(format::FileHeader);
  anchor_.Hold(Descriptor());
  return 0;
}

void RecordingFile::Reopen() {
  const int at_path = OpenFile(path_.c_str(), kOpenFlags);
  file_.Readopt(at_path, in_host_table_);
  if (file_.Descriptor() >= 0) {
    if (!anchor_.is_held()) InUse(file_.Descriptor());
    return;
  }
  if (!anchor_.is_held() || (at_path < 0 && at_path != -ENOENT)) return;
  if (anchor_.FindName(other_path_))
    return file_.Readopt(OpenFile(other_path_.c_str(), kOpenFlags), in_host_table_);

  // A deleted file cannot be opened, so an equally deleted copy stands in for it.
  const int copy = other_path_.view().empty() ? -1 : CreatePrivateFile(PartPath());
  if (copy < 0) return ReopenThroughTool();
  Unlink(PartPath());
  anchor_.MoveContent(size_, copy);
  InUse(copy);
  file_.Adopt(copy, in_host_table_);
}

// `seep run` keeps the recordings of its run open, and saves them if their folder has been deleted.
void RecordingFile::ReopenThroughTool() {
  if (process_.tool_pid == 0) return;
  FixedString<32> folder("/proc/");
  folder.AppendNumber(process_.tool_pid).Append("/fd/");
  ForEachEntry(folder.c_str(), [&](std::string_view name) {
    const char* link = other_path_.Clear().Append(folder.view()).Append(name).c_str();
    if (file_.WasAt(link)) file_.Readopt(OpenFile(link, O_RDWR | O_NONBLOCK), in_host_table_);
    has_no_path_ = file_.Descriptor() >= 0;
    return !has_no_path_;
  });
}

int RecordingFile::Descriptor() {
  const int descriptor = file_.Descriptor();
  if (descriptor >= 0 || !created() || settings_.IsAttached()) return descriptor;
  Reopen();
  return file_.Descriptor();
}

void RecordingFile::Close() {
  if (!in_host_table_ || (anchor_.is_held() && !settings_.IsAttached() && !has_no_path_))
    file_.Close();
}

FileAnchor RecordingFile::End() {
  file_.Close();
  return std::exchange(anchor_, {});
}

bool RecordingFile::WriteHeader(int descriptor) const {
  return WriteSealedHeader(
      descriptor,
      {.pid = static_cast<uint32_t>(process_.pid), .run_id = process_.run_id, .state = state_});
}

void RecordingFile::SetState(uint32_t state) {
  const uint32_t before = std::exchange(state_, state);
  if (before != state && created() && !WasTruncated() && !WriteHeader(Descriptor()))
    state_ = before;
}

bool RecordingFile::WasDeleted() {
  const struct stat status = StatusOf(Descriptor());
  return S_ISREG(status.st_mode) && status.st_nlink == 0 && !settings_.IsAttached();
}

bool RecordingFile::WasTruncated() {
  const struct stat status = StatusOf(Descriptor());
  return S_ISREG(status.st_mode) && static_cast<uint64_t>(status.st_size) < size_;
}

bool RecordingFile::StartOver() {
  EndReplacement(0, 0);  // it would be a copy of what is gone
  Syscall(SYS_ftruncate, Descriptor(), 0);
  if (!WriteHeader(Descriptor())) return false;
  size_ = sizeof(format::FileHeader);
  return true;
}

// Returns whether the path still leads to this file, or to nothing because the file was deleted.
// After a chroot, the path leads somewhere else.
bool RecordingFile::IsAtItsPath() {
  if (settings_.IsAttached()) return true;
  const struct stat own = StatusOf(Descriptor());
  struct stat there {};
  const long result = Syscall(SYS_newfstatat, AT_FDCWD, path_.c_str(), &there, AT_SYMLINK_NOFOLLOW);
  return S_ISREG(own.st_mode) && ((result == -ENOENT && own.st_nlink == 0) ||
                                  (there.st_dev == own.st_dev && there.st_ino == own.st_ino));
}

bool RecordingFile::BeginReplacement() {
  if (!IsAtItsPath()) return false;
  const char* part = PartPath();
  if (other_path_.overflowed()) return false;
  replacement_.Adopt(settings_.IsAttached() ? CreateInMemory() : CreatePrivateFile(part),
                     in_host_table_);
  return replacement_.Descriptor() >= 0;
}

bool RecordingFile::EndReplacement(uint64_t size, uint64_t rest) {
  if (replacement_.Descriptor() < 0) return false;
  std::array<char, 16 << 10> buffer{};
  bool is_whole = size != 0 && !WasTruncated();
  while (is_whole && rest < size_) {
    const long count = Syscall(SYS_pread64, Descriptor(), buffer.data(),
                               std::min(buffer.size(), size_ - rest), rest);
    is_whole = count > 0 && WriteAt(replacement_.Descriptor(),
                                    {buffer.data(), static_cast<size_t>(count)}, size);
    size += count;
    rest += count;
  }
  is_whole = is_whole && !InUse(replacement_.Descriptor()) &&
             WriteHeader(replacement_.Descriptor()) && IsAtItsPath() &&
             (settings_.IsAttached() || Rename(PartPath(), path_.c_str()) == 0);
  if (is_whole) {
    std::swap(file_, replacement_);
    anchor_.Hold(Descriptor());
    size_ = size;
    has_no_path_ = false;
    ++replacements_;
  } else if (!settings_.IsAttached()) {
    Unlink(PartPath());
  }
  replacement_.Close();
  return is_whole;
}

bool RecordingFile::Append(std::string_view chunks) {
  if (WasTruncated() || !WriteAt(Descriptor(), chunks, size_)) return false;
  size_ += chunks.size();
  return true;
}

void RecordingFile::DropAfterFork() {
  file_.DropAfterFork();
  replacement_.DropAfterFork();
  anchor_.DropAfterFork();
  size_ = 0;
}

}  // namespace seep
