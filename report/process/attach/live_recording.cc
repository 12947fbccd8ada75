#include "report/process/attach/live_recording.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>
#include <random>
#include <utility>
#include <vector>

#include "interpose/format/control.h"
#include "interpose/format/records.h"
#include "interpose/platform/newer_linux.h"
#include "report/model/error.h"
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

// Only a regular file is opened: a device or a pipe would notice. Any inode will do if none is
// given.
Descriptor OpenRecording(const fs::path& path, int inner_pid, uint64_t inode = 0) {
  const Descriptor place(open(path.c_str(), kOpenPath | O_CLOEXEC));
  struct stat status {};
  if (fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      (inode != 0 && status.st_ino != inode))
    return {};
  Descriptor file(open(place.path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  return IsRecordingOf(file, inner_pid) ? std::move(file) : Descriptor();
}

// Returns the links in a folder of descriptors, each with the name of its file.
std::vector<std::pair<fs::path, std::string>> OpenFilesIn(const fs::path& folder) {
  std::vector<std::pair<fs::path, std::string>> files;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone), end; !gone && entry != end;
       entry.increment(gone)) {
    std::error_code closed;
    files.emplace_back(*entry, fs::read_symlink(*entry, closed));
  }
  return files;
}

}  // namespace

LiveRecording::LiveRecording(const Target& target, Descriptor file, std::string name,
                             std::string thread_folder)
    : target_(target),
      file_(std::move(file)),
      name_(std::move(name)),
      thread_folder_(std::move(thread_folder)),
      is_attached_(IsMemoryFile(name_)) {}

std::optional<LiveRecording> LiveRecording::FindByThread(const Target& target) {
  const int inner_pid = target.ReadStatus().inner_pid;
  const std::vector<int> threads = target.Threads();
  for (auto thread = threads.rbegin(); thread != threads.rend(); ++thread) {
    const std::string folder = fmt::format("task/{}", *thread);
    if (target.Read(folder + "/comm") != fmt::format("{}\n", format::kThreadName)) continue;
    for (const auto& [link, name] : OpenFilesIn(target.Path(folder + "/fd"))) {
      if (name.starts_with("/proc/")) continue;
      if (Descriptor file = OpenRecording(link, inner_pid))
        return LiveRecording(target, std::move(file), name, target.Path(folder));
    }
  }
  return std::nullopt;
}

std::optional<LiveRecording> LiveRecording::FindByAnchor(const Target& target) {
  const int inner_pid = target.ReadStatus().inner_pid;
  for (const Target::MappedFile& mapped : target.MappedFiles()) {
    if (mapped.is_accessible) continue;
    // Only root may open the first. An overlay file system may show a mapping under another inode.
    Descriptor file = OpenRecording(target.Path("map_files/" + mapped.range), inner_pid);
    for (const std::string& path : {target.Path("root") + mapped.path, mapped.path}) {
      if (!file) file = OpenRecording(path, inner_pid, mapped.inode);
    }
    if (file) return LiveRecording(target, std::move(file), mapped.path, "");
    for (const auto& [link, name] : OpenFilesIn(target.Path("fd"))) {
      if (name == mapped.path) file = OpenRecording(link, inner_pid);
      if (file) return LiveRecording(target, std::move(file), name, "");
    }
  }
  return std::nullopt;
}

std::optional<LiveRecording> LiveRecording::Find(const Target& target) {
  std::optional<LiveRecording> found = FindByThread(target);
  return found ? std::move(found) : FindByAnchor(target);
}

void LiveRecording::Nudge(const Target& target, Injection::Kind kind) {
  const Target::Status status = target.ReadStatus();
  if (status.threads != 1 || (status.state != 'S' && status.state != 'R') ||
      !target.HasLibrary(format::kLibraryName))
    return;
  try {
    Inject(target, {std::string(format::kLibraryName), format::kNudgeSymbol, "", kind});
  } catch (const Error&) {
    return;  // whoever waits for the process says that it has not responded
  }
}

// An active process answers by itself. The rests between nudges let the timers of an idle one run
// out.
bool LiveRecording::Await(std::chrono::milliseconds limit,
                          const std::function<bool()>& is_done) const {
  if (!is_self_paced()) return WaitFor(limit, is_done);
  const auto end = std::chrono::steady_clock::now() + limit;
  for (auto rest = is_attached_ ? 50ms : 150ms; !WaitFor(rest, is_done); rest = 250ms) {
    if (std::chrono::steady_clock::now() > end) return false;
    Nudge(target_, Injection::Kind::kNudge);
  }
  return true;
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
  std::optional<LiveRecording> successor = Find(target_);
  std::error_code gone;
  if (!successor || fs::equivalent(successor->file_.path(), file_.path(), gone)) return false;
  file_ = std::move(successor->file_);
  ++replacements_;
  if (keeps_alive_) KeepAlive();
  return true;
}

void LiveRecording::AskToDetach() {
  ControlByte(file_, kSetFileLock, F_RDLCK, format::kDetachByte);
}

bool LiveRecording::Detach() {
  return Await(8s, [this] {
    if (!IsBeingWritten())
      return access(thread_folder_.c_str(), F_OK) != 0;  // a thread is the last thing to go
    AskToDetach();
    return false;
  });
}

bool LiveRecording::BringUpToDate() {
  return Request(format::kLastScanByte + 1, INT64_MAX - 1, 3s);
}

bool LiveRecording::ScanReferences() {
  constexpr uint64_t kFewestKibPerSecond = 10 << 10;  // for a process that is starved of CPU time
  return Request(
      format::kFirstScanByte, format::kLastScanByte,
      10s + std::chrono::seconds(target_.ReadStatus().resident_kib / kFewestKibPerSecond));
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
  const bool is_answered = Await(timeout, [&] {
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
