// Where the commands' results go.
#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "report/cli/activity.h"
#include "report/cli/commands.h"
#include "report/process/inject/descriptor.h"

namespace seep {

// One line on standard error.
void Say(const std::string& message);

// Throws Error if any of it was lost, unless its reader has left.
void FlushStandardOutput();

// A report, to a file or to standard output. All throw Error.
class ReportOutput {
 public:
  // Only checks, so that a bad input does not cost the user an earlier report.
  ReportOutput(const OutputOptions& options, const std::vector<std::string>& inputs);

  Format format() const { return format_; }

  // Takes a report or a difference, and ends the activity.
  template <typename Source>
  void Write(const Source& source, Activity& activity) {
    if (path_.empty()) activity.End();
    seep::Write(source, format_, Open());
    activity.End();
    Close();
  }

 private:
  std::ostream& Open();
  void Close();

  std::string path_;  // empty for standard output
  Format format_;
  std::ofstream file_;
};

// Throws Error, which names it as `shown`, unless a recording can be written there. Changes
// nothing.
void CheckRecordingPath(const std::filesystem::path& path, const std::string& shown);

// Always a new file, since one that is there may be a link that another user has planted.
Descriptor CreateRecording(const std::filesystem::path& path);
void Append(const Descriptor& file, const std::filesystem::path& path, std::string_view bytes);

// With %p and %n filled in.
std::filesystem::path ExpandName(const std::string& pattern, const std::string& program, int pid);

}  // namespace seep
