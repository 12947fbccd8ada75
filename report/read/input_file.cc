#include "report/read/input_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "report/model/units.h"
#include "report/read/text_cursor.h"

namespace seep {
namespace {

constexpr size_t kBlockBytes = 1 << 16;
constexpr size_t kLongestLine = 4 << 20;
constexpr size_t kMostInPieces = size_t{2} << 30;
constexpr size_t kMostAtOnce = 512 << 20;

void CheckSize(const std::string& name, size_t size, size_t limit) {
  if (size <= limit) return;
  throw Error("{} holds more than {}, which is the limit for its format", name,
              FormatBytes(static_cast<double>(limit)));
}

}  // namespace

InputFile::InputFile(const std::string& path, const std::string& name)
    : name_(name.empty() ? path : name), file_(nullptr, gzclose) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat status {};
  if (descriptor < 0 || fstat(descriptor, &status) != 0) {
    throw Error("cannot open {}: {}", name_, std::strerror(errno));
  }
  modified_seconds_ = static_cast<double>(status.st_mtim.tv_sec) +
                      static_cast<double>(status.st_mtim.tv_nsec) / 1e9;
  was_locked_ = flock(descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  flock(descriptor, LOCK_UN);
  file_.reset(gzdopen(descriptor, "rb"));
  gzbuffer(file_.get(), kBlockBytes);
  size_ = status.st_size;
  Fill();
}

size_t InputFile::Inflate(void* into, size_t size) {
  const size_t count = gzfread(into, 1, size, file_.get());
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) throw Error("cannot read {}: {}", name_, std::strerror(errno));
  if (error != Z_OK) {
    throw Error("{} is damaged: its gzip data {}", name_,
                error == Z_BUF_ERROR ? "is cut off" : "is invalid");
  }
  size_ = std::max<size_t>(size_, gztell(file_.get()));
  return count;
}

bool InputFile::Fill() {
  buffer_.erase(0, std::exchange(position_, 0));
  const size_t kept = buffer_.size();
  buffer_.resize(kept + kBlockBytes);
  buffer_.resize(kept + Inflate(&buffer_[kept], kBlockBytes));
  return buffer_.size() > kept;
}

size_t InputFile::Read(void* into, size_t size) {
  CheckSize(name_, size_, kMostInPieces);
  const size_t buffered = buffer_.copy(static_cast<char*>(into), size, position_);
  position_ += buffered;
  return buffered + Inflate(static_cast<char*>(into) + buffered, size - buffered);
}

std::string InputFile::ReadAll() {
  do {
    CheckSize(name_, size_, kMostAtOnce);
  } while (Fill());
  return std::move(buffer_);
}

std::optional<std::string_view> InputFile::NextLine() {
  for (;;) {
    CheckSize(name_, size_, kMostInPieces);
    // A line ends with LF, CR or both. strcspn also stops at a NUL.
    size_t length = std::strcspn(&buffer_[position_], "\r\n");
    while (position_ + length == buffer_.size() && length <= kLongestLine && Fill()) {
      length += std::strcspn(&buffer_[position_ + length], "\r\n");
    }
    if (position_ == buffer_.size()) return std::nullopt;
    std::string_view line = Start().substr(0, length);
    const bool is_last = position_ + length == buffer_.size();
    const char ending = is_last ? '\n' : buffer_[position_ + length];
    position_ += length + (is_last ? 0 : 1);
    if (std::exchange(follows_return_, ending == '\r') && ending == '\n' && length == 0) continue;
    ++line_;
    if (length > kLongestLine)
      throw ErrorAtLine("the line is longer than {}", FormatBytes(kLongestLine));
    if (ending == '\0')
      throw ErrorAtLine("a NUL byte: the file is damaged, or UTF-16. Save it as UTF-8");
    // Any line may have a byte order mark, since files that were joined with cat have one each.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (line = Trimmed(line); !line.empty()) return line;
  }
}

}  // namespace seep
