#include "report/save/retention.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>

#include "interpose/format/retention.h"
#include "report/model/error.h"
#include "report/os/descriptor.h"
#include "report/read/recording/chunk_file.h"

namespace seep {
namespace {

std::string MoveTo(const std::string& from, const std::string& to) {
  if (rename(from.c_str(), to.c_str()) != 0) {
    throw Error(
        "cannot keep the earlier recording {} as {}: {}. Move it away, or give another "
        "place with -o",
        from, to, std::strerror(errno));
  }
  return to;
}

std::string MoveByTime(const std::string& path, std::string_view stem) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return path;
  for (time_t time = status.st_mtime;; ++time) {
    const std::string name =
        fmt::format("{}{}-{}{}", stem, format::kPrevious, time, format::kExtension);
    if (lstat(name.c_str(), &status) != 0) return MoveTo(path, name);
  }
}

}  // namespace

void NoteVerdict(const std::filesystem::path& path, bool has_suspect) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  std::optional<format::FileHeader> header = PeekHeader(file.path());
  if (!header || flock(file.get(), LOCK_SH | LOCK_NB) != 0) return;
  header->state &= ~(format::kMayPass | format::kHasSuspect | format::kHasNoSuspect);
  header->state |= has_suspect ? format::kHasSuspect : format::kHasNoSuspect;
  if (write(file.get(), EncodeHeader(*header).data(), sizeof *header) < 0) return;
}

bool MayBeEvidence(const std::filesystem::path& path) {
  const std::optional<format::FileHeader> header = PeekHeader(path);
  return header && header->run_id != 0 &&
         (format::IsEvidence(header->state) || format::MayHaveSuspect(header->state));
}

std::filesystem::path KeepAsPrevious(const std::filesystem::path& path) {
  const std::string_view stem = format::WithoutExtension(path.native());
  const std::string previous = fmt::format("{}{}{}", stem, format::kPrevious, format::kExtension);
  const std::optional<format::FileHeader> header = PeekHeader(path);
  const std::optional<format::FileHeader> other = PeekHeader(previous);
  if (header && other && !format::Displaces(header->state, other->state))
    return MoveByTime(path, stem);
  MoveByTime(previous, stem);
  return MoveTo(path, previous);
}

}  // namespace seep
