// Boils a recording down to what `seep serve` answers with.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "report/analyze/stack_pool.h"
#include "report/load/analysis_options.h"
#include "report/read/recording/recording_reader.h"
#include "report/serve/folder_listing.h"
#include "report/write/monitoring/metrics.h"
#include "report/write/monitoring/pprof.h"

namespace seep {

// It never changes, so any thread may read it.
struct Summary {
  ListedFile file;
  std::string error;  // why the file cannot be read; there is nothing else then
  Profile outline;
  Metrics metrics;
  std::vector<PprofSample> samples;
  std::shared_ptr<const StackPool> pool;  // which the samples point into
};

// Any thread may call it. One recording is analysed at a time, which bounds the memory.
class Summarizer {
 public:
  Summarizer(std::string folder, const AnalysisOptions& options);

  std::shared_ptr<const Summary> Summarize(const ListedFile& file, bool with_samples);

  // Lets go of what is kept for recordings that no longer run.
  void KeepOnly(const std::vector<ListedFile>& files);

 private:
  struct Followed {
    RecordingTail tail;
    size_t named_locations = 0;
    off_t bytes = 0;
  };

  Profile Read(const ListedFile& file);

  std::string folder_;
  Criteria criteria_;
  std::mutex mutex_;
  Symbolizer symbolizer_;
  std::map<std::string, Followed> followed_;
  std::shared_ptr<StackPool> pool_ = std::make_shared<StackPool>();
  size_t settled_stacks_ = 0;  // in the pool, after it had first served a round
};

}  // namespace seep
