// A recording that the user names by its file or by its process.
#pragma once

#include <optional>
#include <string>

#include "report/load/analysis_options.h"
#include "report/process/attach/idle_watch.h"
#include "report/process/attach/live_process.h"
#include "report/process/attach/reference_scan.h"

namespace seep {

// All its functions throw Error.
class RecordingSource {
 public:
  // `takes_root` is as for FindTarget().
  RecordingSource(const std::string& name, const AnalysisOptions& options, bool takes_root = false);

  bool is_process() const { return process_.has_value(); }
  const Target& target() const { return target_.value(); }
  // These two return whether the process did so in time.
  bool BringUpToDate() { return recording_.value().BringUpToDate(); }
  bool ScanReferences() { return CollectAndScan(target_.value(), recording_.value()); }

  // Call it before each Read() of a series, so that those follow a process that is idle too.
  void KeepCurrent();
  // Reads the recording as far as it has been written, without symbolizing it.
  Profile Read();
  void Symbolize(Profile& profile) { symbolizer_.Symbolize(profile); }
  // Finds what holds the profile's live samples in the process.
  void InspectHolders(Profile& profile, const AnalysisOptions& options) const;

 private:
  std::string name_;
  std::optional<Target> target_;
  std::optional<LiveRecording> recording_;
  std::optional<IdleWatch> watch_;
  std::optional<LiveProcess> process_;
  Symbolizer symbolizer_;
};

}  // namespace seep
