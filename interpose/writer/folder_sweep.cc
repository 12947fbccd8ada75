#include "interpose/writer/folder_sweep.h"

#include <fcntl.h>

#include <algorithm>
#include <climits>
#include <span>
#include <utility>

#include "interpose/base/clock.h"
#include "interpose/base/folder.h"
#include "interpose/base/system.h"
#include "interpose/format/retention.h"
#include "interpose/writer/earlier_recordings.h"

namespace seep {
namespace {

// Of one program's passing recordings that are long enough for a verdict, so many stay. They may be
// the workers of a short test.
constexpr size_t kMostPassing = 8;
constexpr uint64_t kMostFiles = 2000;
constexpr uint64_t kForksBetweenSweeps = 64;

// For a sweep that the host waits for.
auto IsInTime() {
  return [deadline = MonotonicNanos() + 100 * kMillisecond] { return MonotonicNanos() < deadline; };
}

// A worker is passing only beside a parent that has lived four times as long.
bool IsPassingWorker(uint32_t state, uint64_t parent_nanos) {
  return (state & format::kOfFork) != 0 && format::IsPassing(state) &&
         format::LengthClassOf(state) <= format::LengthClass(parent_nanos / 4 / kMillisecond);
}

}  // namespace

class FolderSweep::Selection {
 public:
  struct File {
    std::pair<uint32_t, int64_t> order;
    uint64_t bytes = 0;
    FixedString<NAME_MAX + 1> name;
  };

  void Offer(std::string_view name, const struct stat& status, uint32_t rank) {
    const std::pair<uint32_t, int64_t> order{
        rank, status.st_mtim.tv_sec * int64_t{kSecond} + status.st_mtim.tv_nsec};
    size_t at = std::min(offered_++, files_.size());
    for (; at > 0 && order < files_[at - 1].order; --at) {
      if (at < files_.size()) files_[at] = files_[at - 1];
    }
    if (at == files_.size()) return;
    files_[at].order = order;
    files_[at].bytes = status.st_size;
    files_[at].name.Clear().Append(name);
  }

  size_t offered() const { return offered_; }
  // Returns the selected files, in order. The last `spared` of all that were offered are left out.
  std::span<const File> AllBut(size_t spared) const {
    return {files_.data(), std::min(offered_ - std::min(spared, offered_), files_.size())};
  }

 private:
  std::array<File, 64> files_;
  size_t offered_ = 0;
};

uint64_t FolderSweep::Cap() const {
  return settings_.max_folder_bytes != 0 ? settings_.max_folder_bytes : format::kDefaultFolderCap;
}

const char* FolderSweep::PathOf(std::string_view name) {
  const std::string_view own = file_.path().view();
  return path_.Clear().Append(First(own, own.rfind('/') + 1)).Append(name).c_str();
}

template <typename Visit>
bool FolderSweep::ForEachFile(std::string_view program, KeepGoing keep_going, Visit visit) {
  Path folder;
  folder.Append(PathOf(""));
  return ForEachEntry(folder.c_str(), [&](std::string_view name) {
    if (name == BaseName(file_.path().view()) ||
        !format::IsOutputName(BaseName(settings_.output.view()), name, {.program = program})) {
      return true;
    }
    struct stat status {};
    Syscall(SYS_newfstatat, AT_FDCWD, PathOf(name), &status, AT_SYMLINK_NOFOLLOW);
    if (S_ISREG(status.st_mode)) visit(name, status);
    return keep_going();
  });
}

// A copy that someone has made may fit the pattern by chance, but not with the right pid.
std::optional<format::FileHeader> FolderSweep::HeaderIfOwn(std::string_view name,
                                                           const struct stat& status,
                                                           KeepGoing keep_going) {
  if (status.st_nlink != 1 || status.st_uid != Syscall(SYS_geteuid)) return std::nullopt;
  std::optional<format::FileHeader> header = FinishedHeader(PathOf(name));
  FixedString<24> pid;
  const bool is_own = header && (header->state & format::kMayExpire) != 0 &&
                      format::IsOutputName(BaseName(settings_.output.view()), name,
                                           {.pid = pid.AppendNumber(header->pid).view()});
  if (!is_own) return std::nullopt;
  // A server that has been idle since it forked looks like a passing process.
  if (format::IsPassing(header->state))
    header->state = JoinStatesOfRun(PathOf(name), *header, settings_.output.view(), keep_going);
  return keep_going() ? header : std::nullopt;
}

// A run that was too short for a verdict gives way to the next such run of its program.
void FolderSweep::RemovePassing(KeepGoing keep_going) {
  const bool is_passing =
      (file_.state() & format::kHasEnded) != 0 && format::IsPassing(file_.state());
  const bool is_established = (file_.state() & format::kEstablished) != 0;
  for (bool has_more = true; has_more;) {
    Selection oldest;
    const auto visit = [&](std::string_view name, const struct stat& status) {
      const std::optional<format::FileHeader> header = HeaderIfOwn(name, status, keep_going);
      if (!header || !format::IsPassing(header->state)) return;
      const bool has_verdict = (header->state & format::kEstablished) != 0;
      const bool is_of_run = header->run_id == process_.run_id;
      if (is_of_run ? IsPassingWorker(header->state, process_.Age())
                    : is_passing && !is_established && !has_verdict) {
        Unlink(PathOf(name));
      } else if (is_passing && is_established && has_verdict) {
        oldest.Offer(name, status, 0);
      }
    };
    if (!ForEachFile(process_.program.view(), keep_going, visit)) return;
    const auto surplus = oldest.AllBut(kMostPassing - 1);
    has_more = oldest.offered() - surplus.size() >= kMostPassing;
    for (const Selection::File& file : surplus) has_more &= Unlink(PathOf(file.name.view())) == 0;
  }
}

// The most useful recording stays, however large it is.
void FolderSweep::EnforceCap(KeepGoing keep_going) {
  uint64_t bytes = file_.size();
  uint64_t count = 0;
  const auto is_over = [&] { return bytes > Cap() || count > kMostFiles; };
  // Most folders are far below it, which shows without opening a file.
  ForEachFile("", keep_going, [&](std::string_view, const struct stat& status) {
    bytes += status.st_size;
    ++count;
  });
  for (bool has_more = true; has_more && is_over();) {
    Selection least_useful;
    bytes = file_.size();
    const auto visit = [&](std::string_view name, const struct stat& status) {
      const std::optional<format::FileHeader> header = HeaderIfOwn(name, status, keep_going);
      if (!header) return;
      bytes += status.st_size;
      least_useful.Offer(name, status, format::Usefulness(header->state));
    };
    if (!ForEachFile("", keep_going, visit)) return;
    count = least_useful.offered();
    has_more = count > 1;
    for (const Selection::File& file : least_useful.AllBut(1)) {
      if (!is_over()) return;
      has_more &= Unlink(PathOf(file.name.view())) == 0;
      bytes -= file.bytes;
      --count;
    }
  }
}

// A process in a loop of quick crashes gets neither to a later sweep nor to its exit.
void FolderSweep::Begin() {
  const auto is_in_time = IsInTime();
  if (file_.created() && (file_.state() & format::kMayExpire) != 0) EnforceCap(is_in_time);
}

void FolderSweep::Poll(KeepGoing keep_going) {
  constexpr uint32_t kWanted = format::kMayExpire | format::kEstablished;
  if (!file_.created() || (file_.state() & format::kMayExpire) == 0) return;
  const uint64_t age = process_.Age();
  if (process_.forks != 0 && age > kSecond && (age >= next_age_ || process_.forks >= next_forks_)) {
    next_age_ = 2 * age;
    next_forks_ = process_.forks + kForksBetweenSweeps;
    RemovePassing(keep_going);
  }
  // Most workers will delete their own files.
  const bool may_pass = process_.is_fork && format::IsPassing(file_.state() | format::kHasEnded);
  if ((file_.state() & kWanted) == kWanted && !may_pass && file_.size() >= next_size_) {
    next_size_ = file_.size() + Cap() / 16;
    EnforceCap(keep_going);
  }
}

void FolderSweep::Finish() {
  const uint32_t state = file_.state();
  if (!file_.created() || (state & format::kMayExpire) == 0) return;
  if (IsPassingWorker(state, process_.parent_age_at_fork + process_.Age()) && file_.IsAtOwnPath() &&
      Unlink(file_.path().c_str()) == 0) {
    return;
  }
  const auto is_in_time = IsInTime();
  if (format::IsPassing(state) || (process_.forks != 0 && process_.Age() > kSecond))
    RemovePassing(is_in_time);
  if (!format::IsPassing(state)) EnforceCap(is_in_time);
}

}  // namespace seep
