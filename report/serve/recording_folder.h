// The recordings in one folder, as `seep serve` offers them. It follows no link out of the folder.
#pragma once

#include <sys/stat.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/load/analysis_options.h"
#include "report/os/descriptor.h"
#include "report/symbolize/symbolizer.h"
#include "report/write/monitoring/metrics.h"

namespace seep {

// Only one thread at a time may use it. Its functions throw Error, but a bad file only gets a
// warning.
class RecordingFolder {
 public:
  RecordingFolder(std::string folder, const AnalysisOptions& options);

  const std::string& folder() const { return folder_; }

  std::string MetricsText();

  // Returns the pprof profile of the named recording. Without a name it adds up the running
  // recordings, or all if none runs. It returns nothing if there is no recording.
  std::optional<std::string> Pprof(const std::string& name);

 private:
  struct File {
    std::string name;
    Descriptor descriptor;
    std::tuple<time_t, long, off_t, ino_t> version;
    bool is_running = false;
  };

  // Lists the running recordings first, and then the newest. It counts those that it leaves out.
  std::vector<File> List(const std::string& only);
  std::optional<Profile> Read(const File& file);
  void WarnOnce(const std::string& name, const std::string& cause);

  std::string folder_;
  Criteria criteria_;
  Symbolizer symbolizer_;
  std::map<std::string, std::pair<decltype(File::version), Metrics>> finished_;
  std::set<std::string> warned_files_;
  size_t unreadable_ = 0;
  size_t too_many_ = 0;
};

}  // namespace seep
