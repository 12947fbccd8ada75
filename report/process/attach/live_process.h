// Reads the recording of a process that is running, perhaps in a container.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "report/model/profile.h"
#include "report/process/attach/live_recording.h"
#include "report/process/target/target.h"
#include "report/symbolize/symbolizer.h"

namespace seep {

// It opens all that it needs at once, so it still works when the process has gone.
class LiveProcess {
 public:
  explicit LiveProcess(const Target& target);

  // Returns only the program and its arguments, which an attached guest cannot safely read itself.
  const Process& process() const { return process_; }

  Profile Read(const LiveRecording& recording) const;
  SearchPaths PathsFor(const std::vector<std::string>& debug_folders) const;
  Symbolizer MakeSymbolizer(const std::vector<std::string>& debug_folders) const;

 private:
  Process process_;
  std::shared_ptr<const ProcessFiles> files_;
  std::vector<Descriptor> out_of_reach_;
};

}  // namespace seep
