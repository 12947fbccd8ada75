#include "report/save/recording_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstring>

#include "interpose/format/environment.h"
#include "report/model/error.h"
#include "report/read/recording/chunk_file.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

}  // namespace

void CheckRecordingPath(const fs::path& path, const std::string& shown) {
  const auto refuse = [&](std::string_view cause) {
    return Error("cannot write the recording {}: {}", shown, cause);
  };
  std::error_code absent;
  const fs::file_status status = fs::symlink_status(path, absent);
  for (const char* extension : {".html", ".json"}) {
    if (path.extension() == extension) {
      throw refuse("that is a name for a report, which seep report -o makes from a recording");
    }
  }
  if (fs::is_directory(status)) throw refuse("it is a directory");
  if (fs::is_symlink(status)) throw refuse("it is a symbolic link, and seep does not follow those");
  if (fs::exists(status) && !fs::is_regular_file(status)) throw refuse("it is not a regular file");
  if (fs::exists(status) && fs::file_size(path) > 0 && !PeekHeader(path) &&
      path.extension() != format::kExtension) {
    throw refuse("it exists and is not a recording, so seep will not overwrite it");
  }

  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  if (file < 0) throw refuse(fmt::format("{}. Give another place with -o", std::strerror(errno)));
  const bool in_use = flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  const int error = fs::exists(status) ? 0 : posix_fallocate(file, 0, sizeof(format::FileHeader));
  close(file);
  if (!fs::exists(status)) fs::remove(path);
  if (in_use) throw refuse("another process is recording into it");
  if (error != 0) throw refuse(std::strerror(error));
}

Descriptor CreateRecording(const fs::path& path) {
  unlink(path.c_str());
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw Error("cannot write the recording {}: {}", path.string(), std::strerror(errno));
  return file;
}

fs::path ExpandName(const std::string& pattern, const std::string& program, int pid) {
  std::string path;
  format::ExpandOutput(pattern, program, std::to_string(pid), false,
                       [&path](std::string_view piece) { path += piece; });
  return path;
}

}  // namespace seep
