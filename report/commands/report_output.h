// The file or stream that `report` and `diff` write to, and the choice of its format.
#pragma once

#include <fstream>

#include "report/console/status_line.h"
#include "report/write/formats.h"

namespace seep {

struct OutputOptions {
  std::optional<Format> format;
  std::string path;
};

// Writes a report to a file or to standard output. All its functions throw Error.
class ReportOutput {
 public:
  // The constructor only checks the path, so that a bad input does not cost the user an earlier
  // report.
  ReportOutput(const OutputOptions& options, const std::vector<std::string>& inputs);

  Format format() const { return format_; }

  // Writes a report or a difference, and ends the status line.
  template <typename Source>
  void Write(const Source& source, StatusLine& status) {
    if (path_.empty()) status.End();
    seep::Write(source, format_, Open());
    status.End();
    Close();
  }

 private:
  std::ostream& Open();
  void Close();

  std::string path_;  // empty for standard output
  Format format_;
  std::ofstream file_;
};

// Throws Error if a report could not be written there, as far as that is known beforehand.
void CheckOutput(const OutputOptions& options);

}  // namespace seep
