#include "interpose/writer/earlier_recordings.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "interpose/base/system.h"
#include "interpose/format/retention.h"

namespace seep {
namespace {

void RenameByTime(const char* path, std::string_view stem) {
  struct stat status {};
  if (Syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  Path name;
  uint64_t time = status.st_mtime;
  do {
    name.Clear().Append(stem).Append(format::kPrevious).Append('-').AppendNumber(time++);
    name.Append(format::kExtension);
  } while (!name.overflowed() &&
           Syscall(SYS_newfstatat, AT_FDCWD, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0);
  if (!name.overflowed()) Rename(path, name.c_str());
}

}  // namespace

std::optional<format::FileHeader> FinishedHeader(const char* path) {
  const int file = OpenFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  format::FileHeader header{.magic = {}};
  ReadStart(file, {reinterpret_cast<char*>(&header), sizeof header});
  const bool is_finished =
      header.magic == format::kMagic && Syscall(SYS_flock, file, LOCK_SH | LOCK_NB) != -EWOULDBLOCK;
  CloseFile(file);
  return is_finished ? std::optional(header) : std::nullopt;
}

void KeepAsPrevious(const Path& path, uint32_t state) {
  const std::string_view stem = format::WithoutExtension(path.view());
  Path previous;
  previous.Append(stem).Append(format::kPrevious).Append(format::kExtension);
  const std::optional<format::FileHeader> other = FinishedHeader(previous.c_str());
  if (other && !format::Displaces(state, other->state)) return RenameByTime(path.c_str(), stem);
  RenameByTime(previous.c_str(), stem);
  Rename(path.c_str(), previous.c_str());
}

}  // namespace seep
