// The recordings in one folder, as `seep serve` offers them.
//
// A scrape has a thread bring the summaries up to date, and waits for that only briefly. In a large
// folder it then gets those from before, and the next one gets the new.
#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "report/serve/summarizer.h"

namespace seep {

// Any thread may use it. Its functions throw Error, but a bad file only gets a warning.
class RecordingFolder {
 public:
  // Reads the folder once, unless that takes long.
  RecordingFolder(const std::string& folder, const AnalysisOptions& options);

  const std::string& folder() const { return folder_; }

  std::string MetricsText();

  // Returns the pprof profile of the named recording. Without a name it adds up the running
  // recordings, or the most useful if none runs. It returns nothing if there is no recording.
  std::optional<std::string> Pprof(const std::string& name, bool labels_leaks);

 private:
  using Clock = std::chrono::steady_clock;

  struct Contents {
    std::vector<std::shared_ptr<const Summary>> summaries;  // in the order of the listing
    size_t unreadable = 0;
    size_t too_many = 0;
    size_t pending = 0;
  };

  Contents Refresh(Clock::duration patience);
  void Work(const std::stop_token& stop);
  void RunRound(const std::stop_token& stop);
  void WarnOnce(const std::string& name, const std::string& cause);

  std::string folder_;
  Summarizer summarizer_;
  // Only the thread uses these two.
  std::set<std::string> warned_files_;
  Clock::time_point rested_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  uint64_t asked_rounds_ = 0;
  uint64_t done_rounds_ = 0;
  std::string folder_error_;
  FolderListing listing_;
  std::map<std::string, std::shared_ptr<const Summary>> summaries_;

  // The last profile of finished recordings, with what it was made from.
  std::mutex finished_mutex_;
  std::pair<std::vector<std::shared_ptr<const Summary>>, bool> finished_key_;
  std::string finished_profile_;

  std::jthread thread_;
};

}  // namespace seep
