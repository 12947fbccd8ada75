#include "interpose/writer/earlier_recordings.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>

#include "interpose/base/folder.h"
#include "interpose/base/system.h"
#include "interpose/format/retention.h"
#include "interpose/writer/chunk_buffer.h"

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

// The file may be a planted link, or a pipe.
constexpr int kLookFlags = O_NOFOLLOW | O_NONBLOCK;

std::optional<format::FileHeader> ReadHeader(const char* path, bool must_be_finished) {
  const int file = OpenFile(path, O_RDONLY | kLookFlags);
  if (file < 0) return std::nullopt;
  format::FileHeader header{.magic = {}};
  ReadStart(file, {reinterpret_cast<char*>(&header), sizeof header});
  const bool is_wanted =
      header.magic == format::kMagic &&
      (!must_be_finished || Syscall(SYS_flock, file, LOCK_SH | LOCK_NB) != -EWOULDBLOCK);
  CloseFile(file);
  return is_wanted ? std::optional(header) : std::nullopt;
}

// Another process may have taken the name since the header was read.
void ReplaceState(const char* path, const format::FileHeader& known, uint32_t state) {
  const int file = OpenFile(path, O_RDWR | kLookFlags);
  if (file < 0) return;
  format::FileHeader header{.magic = {}};
  ReadStart(file, {reinterpret_cast<char*>(&header), sizeof header});
  if (BytesOf(header) == BytesOf(known)) {
    header.state = state;
    WriteSealedHeader(file, header);
  }
  CloseFile(file);
}

}  // namespace

bool WriteSealedHeader(int file, format::FileHeader header) {
  header.crc = Crc32(BytesOf(header, offsetof(format::FileHeader, crc)));
  return WriteAt(file, BytesOf(header), 0);
}

std::optional<format::FileHeader> FinishedHeader(const char* path) {
  return ReadHeader(path, true);
}

uint32_t JoinStatesOfRun(const char* path, const format::FileHeader& header,
                         std::string_view pattern, KeepGoing keep_going) {
  if ((header.state & (format::kHasForked | format::kOfFork)) != format::kHasForked)
    return header.state;
  Path folder;
  folder.Append(First(path, std::string_view(path).rfind('/') + 1));
  uint32_t state = header.state;
  Path other;
  ForEachEntry(folder.c_str(), [&](std::string_view name) {
    if (!format::IsOutputName(BaseName(pattern), name, {})) return true;
    const auto found = ReadHeader(other.Clear().Append(folder.view()).Append(name).c_str(), false);
    if (found && found->run_id == header.run_id) state = format::JoinStates(state, found->state);
    return keep_going();
  });
  if (state != header.state) ReplaceState(path, header, state);
  return state;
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
