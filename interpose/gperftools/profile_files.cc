#include "interpose/gperftools/profile_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "interpose/base/signal_block.h"
#include "interpose/base/system.h"
#include "interpose/platform/syscall.h"
#include "interpose/session/worker.h"

namespace seep::gperftools {

void ProfileName::Set(std::string_view name, bool with_pid) {
  std::array<char, 4096> folder{};
  path_.Clear();
  if (!name.starts_with('/') && !WorkingFolder(folder).empty()) {
    path_.Append(folder.data()).Append('/');
  }
  plain_size_ = path_.Append(name).view().size();
  if (with_pid) AddPid();
}

void ProfileName::AddPid() { path_.Truncate(plain_size_).Append('_').AppendNumber(ProcessId()); }

int OpenProfile(const char* path) {
  return OpenFile(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0666);
}

int FillProfile(int descriptor, std::string_view bytes) {
  const SignalBlock no_signals;
  if (!WriteAt(descriptor, bytes, 0)) return WhyNotWritable(descriptor, bytes.size());
  Syscall(SYS_ftruncate, descriptor, bytes.size());
  return 0;
}

uint64_t ModifiedNanos(const char* path) {
  struct stat file {};
  const bool exists =
      Syscall(SYS_newfstatat, AT_FDCWD, path, &file, 0) == 0 && S_ISREG(file.st_mode);
  return exists ? file.st_mtim.tv_sec * kSecond + file.st_mtim.tv_nsec : 0;
}

void Print(std::initializer_list<std::string_view> parts) {
  if (ThreadId() != worker.ThreadId()) PrintError(parts);
}

void PrintNotWritten(std::string_view path, int error) {
  Print({"cannot write ", path, ": ",
         error == ELOOP ? "seep follows no symbolic link" : std::strerror(error)});
}

}  // namespace seep::gperftools
