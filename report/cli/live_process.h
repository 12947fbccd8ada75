// Reads the recording of a process that is running, perhaps in a container.
#pragma once

#include <string>
#include <vector>

#include "report/cli/commands.h"
#include "report/model/profile.h"
#include "report/process/inject/live_recording.h"
#include "report/process/inject/target.h"
#include "report/symbolize/symbolize.h"

namespace seep {

// Holds on to all that it needs, so it still works once the process has gone.
class LiveProcess {
 public:
  explicit LiveProcess(const Target& target);

  // Only the program and its arguments, which an attached guest cannot safely read.
  const Process& process() const { return process_; }

  Profile Read(const LiveRecording& recording) const;
  Symbolizer MakeSymbolizer(const AnalysisOptions& options) const;

 private:
  Process process_;
  Descriptor root_;
  std::vector<Descriptor> deleted_files_;
};

}  // namespace seep
