#include "report/commands/report_output.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <iostream>

#include "report/console/messages.h"
#include "report/read/recording/chunk_file.h"
#include "report/write/chart/graphviz.h"

namespace seep {
namespace {

Format ChooseFormat(const OutputOptions& options) {
  const std::optional<Format> by_name = FormatOfName(options.path);
  if (options.format == Format::kGraphSvg &&
      (by_name == Format::kGraphPdf || by_name == Format::kDot))
    return *by_name;
  if (options.format) return *options.format;
  if (by_name) return *by_name;
  throw Error(
      "cannot tell the format from the name {}: use .txt, .json, .collapsed, .html, .svg, .pb.gz, "
      ".jfr, .dot or .pdf, or give -f",
      options.path);
}

}  // namespace

ReportOutput::ReportOutput(const OutputOptions& options, const std::vector<std::string>& inputs)
    : path_(options.path == "-" ? "" : options.path), format_(ChooseFormat(options)) {
  if (PeekHeader(path_)) throw Error("{} is a recording, and -o would overwrite it", path_);
  for (const std::string& input : inputs) {
    if (std::error_code absent; std::filesystem::equivalent(input, path_, absent)) {
      throw Error("{} is read for this report, and -o would overwrite it", path_);
    }
  }
  if (format_ == Format::kGraphSvg || format_ == Format::kGraphPdf) FindGraphviz();
  if (IsBinary(format_) && path_.empty() && isatty(STDOUT_FILENO) != 0) {
    throw Error("this format is not text, and would garble the terminal: give a file with -o");
  }
}

void CheckOutput(const OutputOptions& options) {
  const ReportOutput checked(options, {});
  const std::filesystem::path folder = std::filesystem::absolute(options.path + "x").parent_path();
  if (!options.path.empty() && access(folder.c_str(), W_OK) != 0 &&
      access(options.path.c_str(), W_OK) != 0)
    throw Error("cannot write {}: {}", options.path, std::strerror(errno));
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

}  // namespace seep
