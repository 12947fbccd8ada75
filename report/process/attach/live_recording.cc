#include "report/process/attach/live_recording.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <filesystem>
#include <random>
#include <utility>

#include "interpose/format/control.h"
#include "interpose/format/records.h"
#include "interpose/platform/newer_linux.h"
#include "report/os/wait.h"

namespace seep {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// Sets or tests a lock on one byte. Such locks belong to the open file, so closing another
// descriptor of it does not release them.
struct flock ControlByte(const Descriptor& file, int command, short type, int64_t byte) {
  struct flock lock {
    .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1
  };
  if (fcntl(file.get(), command, &lock) != 0) lock.l_type = F_UNLCK;
  return lock;
}

bool IsMemoryFile(const std::string& name) {
  return name.starts_with(fmt::format("/memfd:{}", format::kMemoryFileName));
}

bool IsRecordingOf(const Descriptor& file, int inner_pid) {
  format::FileHeader header;
  return pread(file.get(), &header, sizeof header, 0) == sizeof header &&
         header.magic == format::kMagic && header.run_id != 0 &&
         std::cmp_equal(header.pid, inner_pid);
}

}  // namespace

LiveRecording::LiveRecording(Descriptor file, std::string name, std::string thread_folder,
                             int inner_pid)
    : file_(std::move(file)),
      name_(std::move(name)),
      thread_folder_(std::move(thread_folder)),
      inner_pid_(inner_pid),
      is_attached_(IsMemoryFile(name_)) {}

std::optional<LiveRecording> LiveRecording::FindIn(const std::string& thread_folder,
                                                   int inner_pid) {
  std::error_code gone;
  for (fs::directory_iterator entry(thread_folder + "/fd", gone), end; !gone && entry != end;
       entry.increment(gone)) {
    std::error_code closed;
    const std::string name = fs::read_symlink(*entry, closed);
    // Only a regular file is opened: a device or a pipe would notice.
    if (name.starts_with("/proc/") || !fs::is_regular_file(*entry, closed)) continue;
    const Descriptor place(open(entry->path().c_str(), kOpenPath | O_CLOEXEC));
    if (!fs::is_regular_file(place.path(), closed)) continue;
    Descriptor file(open(place.path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (IsRecordingOf(file, inner_pid))
      return LiveRecording(std::move(file), name, thread_folder, inner_pid);
  }
  return std::nullopt;
}

std::optional<LiveRecording> LiveRecording::Find(const Target& target) {
  const int inner_pid = target.ReadStatus().inner_pid;
  const std::vector<int> threads = target.Threads();
  for (auto thread = threads.rbegin(); thread != threads.rend(); ++thread) {
    const std::string folder = fmt::format("task/{}", *thread);
    if (target.Read(folder + "/comm") != fmt::format("{}\n", format::kThreadName)) continue;
    if (auto recording = FindIn(target.Path(folder), inner_pid)) return recording;
  }
  return std::nullopt;
}

void LiveRecording::KeepAlive() {
  keeps_alive_ = true;
  ControlByte(file_, kSetFileLock, F_RDLCK, format::kPresenceByte);
}

bool LiveRecording::IsKeptAlive() const {
  return ControlByte(file_, kGetFileLock, F_WRLCK, format::kPresenceByte).l_type != F_UNLCK;
}

bool LiveRecording::IsBeingWritten() {
  const bool is_locked = flock(file_.get(), LOCK_SH | LOCK_NB) != 0;
  flock(file_.get(), LOCK_UN);
  if (is_locked) return true;
  std::optional<LiveRecording> successor = FindIn(thread_folder_, inner_pid_);
  std::error_code gone;
  if (!successor || fs::equivalent(successor->file_.path(), file_.path(), gone)) return false;
  file_ = std::move(successor->file_);
  ++replacements_;
  if (keeps_alive_) KeepAlive();
  return true;
}

bool LiveRecording::Detach() {
  return WaitFor(8s, [this] {
    if (IsBeingWritten()) ControlByte(file_, kSetFileLock, F_RDLCK, format::kDetachByte);
    // The thread is the last thing to go.
    return access(thread_folder_.c_str(), F_OK) != 0;
  });
}

bool LiveRecording::BringUpToDate() {
  return Request(format::kLastScanByte + 1, INT64_MAX - 1, 3s);
}

bool LiveRecording::ScanReferences(const Target& target) {
  constexpr uint64_t kFewestKibPerSecond = 50 << 10;  // for a process that is starved of CPU time
  return Request(
      format::kFirstScanByte, format::kLastScanByte,
      10s + std::chrono::seconds(target.ReadStatus().resident_kib / kFewestKibPerSecond));
}

bool LiveRecording::Request(int64_t first_byte, int64_t last_byte, std::chrono::seconds timeout) {
  std::random_device random;
  const int64_t request = std::uniform_int_distribution<int64_t>(first_byte, last_byte)(random);
  const std::string_view answer(reinterpret_cast<const char*>(&request), sizeof request);
  IsBeingWritten();
  const int known = replacements_;
  const off_t start = lseek(file_.get(), 0, SEEK_END);
  if (ControlByte(file_, kSetFileLock, F_RDLCK, request).l_type == F_UNLCK) return false;
  std::string appended;
  const bool is_answered = WaitFor(timeout, [&] {
    std::array<char, 1 << 16> buffer{};
    const ssize_t count =
        pread(file_.get(), buffer.data(), buffer.size(), start + std::ssize(appended));
    appended.append(buffer.data(), std::max<ssize_t>(count, 0));
    return appended.find(answer) != std::string::npos || !IsBeingWritten() ||
           replacements_ != known;
  });
  ControlByte(file_, kSetFileLock, F_UNLCK, request);
  return replacements_ != known ? Request(first_byte, last_byte, timeout) : is_answered;
}

}  // namespace seep
