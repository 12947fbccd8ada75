#include "interpose/base/held_file.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "interpose/base/fixed_string.h"
#include "interpose/base/system.h"

namespace seep {
namespace {

// Under the usual limit of 1024, and far above the numbers that programs and shells pick.
constexpr int kHighDescriptor = 900;

// seep has no more files than this open at a time.
constexpr uint64_t kMostFiles = 16;

constexpr unsigned kCloseRangeUnshare = 2;

// This names the thread's own folder, since /proc/thread-self came only with Linux 3.17.
FixedString<48> StatusOfThread() {
  FixedString<48> path;
  path.Append("/proc/self/task/").AppendNumber(Syscall(SYS_gettid)).Append("/status");
  return path;
}

// Returns one more than the highest descriptor that the process can have open now, or 0 if unknown.
uint64_t DescriptorTableSize() {
  constexpr std::string_view kField = "FDSize:\t";
  std::array<char, 1024> buffer{};
  const std::string_view status = ReadStart(StatusOfThread().c_str(), buffer);
  const size_t at = status.find(kField);
  std::string_view value = at == std::string_view::npos ? "" : From(status, at + kField.size());
  return TakeNumber(value);
}

// Under a lower limit, the best place is beyond it, and the next best is just below it. A host that
// has closed its standard streams must get those numbers again.
long DuplicateOutOfTheWay(int descriptor) {
  const auto duplicate = [descriptor](uint64_t lowest) {
    return Syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, lowest);
  };
  long high = duplicate(kHighDescriptor);
  if (high >= 0) return high;
  const uint64_t limit = DescriptorLimit();
  if (const LiftedDescriptorLimit lifted; lifted) high = duplicate(limit);
  return high >= 0 ? high : duplicate(std::max(limit, kMostFiles + 3) - kMostFiles);
}

}  // namespace

bool HasDescriptorsToSpare() { return DescriptorLimit() >= 4 * kMostFiles; }

bool HeldFile::IsSameFile(int descriptor) const {
  struct stat file {};
  return Syscall(SYS_fstat, descriptor, &file) == 0 && file.st_dev == device_ &&
         file.st_ino == inode_;
}

bool HeldFile::WasAt(const char* path) const {
  struct stat file {};
  return Syscall(SYS_newfstatat, AT_FDCWD, path, &file, 0) == 0 && file.st_dev == device_ &&
         file.st_ino == inode_;
}

void HeldFile::Adopt(int descriptor, bool in_host_table) {
  struct stat file {};
  open_ = Syscall(SYS_fstat, descriptor, &file) == 0;
  if (!open_) return;
  const long high = in_host_table ? DuplicateOutOfTheWay(descriptor) : -1;
  if (high >= 0) CloseFile(descriptor);
  in_host_table_ = in_host_table;
  descriptor_ = high >= 0 ? static_cast<int>(high) : descriptor;
  device_ = file.st_dev;
  inode_ = file.st_ino;
}

void HeldFile::Readopt(int descriptor, bool in_host_table) {
  if (IsSameFile(descriptor)) {
    Adopt(descriptor, in_host_table);
  } else {
    CloseFile(descriptor);
  }
}

int HeldFile::Descriptor() {
  if (open_ && in_host_table_) open_ = IsSameFile(descriptor_);
  return open_ ? descriptor_ : -1;
}

void HeldFile::Close() {
  CloseFile(Descriptor());
  open_ = false;
}

void HeldFile::DropAfterFork() {
  if (in_host_table_) Close();
  *this = {};
}

bool LeaveHostDescriptorTable() {
  if (Syscall(kCloseRange, 0, ~0U, kCloseRangeUnshare) == 0) return true;
  // A copy of a pipe or socket that stayed open here would keep its peer waiting.
  if (Syscall(SYS_faccessat, AT_FDCWD, StatusOfThread().c_str(), R_OK) != 0 ||
      Syscall(SYS_unshare, CLONE_FILES) != 0) {
    return false;
  }
  CloseFile(0);  // makes sure that a descriptor is free
  for (uint64_t descriptor = DescriptorTableSize(); descriptor-- > 0;) {
    CloseFile(static_cast<int>(descriptor));
  }
  return true;
}

}  // namespace seep
