#include "report/cli/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#include <algorithm>
#include <cstring>
#include <iostream>

#include "interpose/format/environment.h"
#include "report/cli/graphviz.h"
#include "report/model/error.h"
#include "report/read/chunk_file.h"
#include "report/write/wording.h"

namespace seep {
namespace {

namespace fs = std::filesystem;

std::optional<Format> FormatOfName(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const fs::path path = name;
  const std::string before_gzip = path.extension() == ".gz" ? path.stem().extension() : "";
  const auto known = FormatsByExtension().find(before_gzip + path.extension().string());
  return known == FormatsByExtension().end() ? std::nullopt : std::optional(known->second);
}

Format ChooseFormat(const OutputOptions& options) {
  const std::optional<Format> by_name = FormatOfName(options.path);
  if (options.format == Format::kGraphSvg &&
      (by_name == Format::kGraphPdf || by_name == Format::kDot))
    return *by_name;
  if (options.format) return *options.format;
  if (by_name) return *by_name;
  throw Error(
      "cannot tell the format from the name {}: use .txt, .json, .collapsed, .html, .svg, .pb.gz, "
      ".dot or .pdf, or give -f",
      options.path);
}

}  // namespace

void Say(const std::string& message) { std::cerr << "seep: " << Printable(message) << '\n'; }

void FlushStandardOutput() {
  if (std::cout.flush()) return;
  const int error = errno;
  pollfd reader{STDOUT_FILENO};
  if (poll(&reader, 1, 0) == 1 && (reader.revents & (POLLERR | POLLHUP)) != 0) return;
  throw Error("cannot write to standard output: {}", std::strerror(error));
}

ReportOutput::ReportOutput(const OutputOptions& options, const std::vector<std::string>& inputs)
    : path_(options.path == "-" ? "" : options.path), format_(ChooseFormat(options)) {
  if (PeekHeader(path_)) throw Error("{} is a recording, and -o would overwrite it", path_);
  for (const std::string& input : inputs) {
    if (std::error_code absent; fs::equivalent(input, path_, absent)) {
      throw Error("{} is read for this report, and -o would overwrite it", path_);
    }
  }
  if (format_ == Format::kGraphSvg || format_ == Format::kGraphPdf) FindGraphviz();
  if ((format_ == Format::kPprof || format_ == Format::kGraphPdf) && path_.empty() &&
      isatty(STDOUT_FILENO) != 0) {
    throw Error("this format is not text, and would garble the terminal: give a file with -o");
  }
}

std::ostream& ReportOutput::Open() {
  if (path_.empty()) return std::cout;
  file_.open(path_, std::ios::binary);
  if (!file_) throw Error("cannot write {}: {}", path_, std::strerror(errno));
  return file_;
}

void ReportOutput::Close() {
  if (path_.empty()) {
    FlushStandardOutput();
  } else if (!file_.flush() && errno != EPIPE) {
    throw Error("cannot write {}: {}", path_, std::strerror(errno));
  }
}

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

void Append(const Descriptor& file, const fs::path& path, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count < 0) throw Error("cannot write to {}: {}", path.string(), std::strerror(errno));
    bytes.remove_prefix(count);
  }
}

fs::path ExpandName(const std::string& pattern, const std::string& program, int pid) {
  std::string path;
  format::ExpandOutput(pattern, program, std::to_string(pid), false,
                       [&path](std::string_view piece) { path += piece; });
  return path;
}

}  // namespace seep
