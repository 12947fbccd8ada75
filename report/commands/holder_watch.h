// Finds what holds the suspects of a process that `seep run` has started, while it is still there
// to be read.
//
// The work is done in a forked helper. So it never delays a signal that is to be
// passed on, its memory goes back at once, and its failure cannot end the command's parent.
#pragma once

#include <chrono>
#include <optional>

#include "report/load/analysis_options.h"
#include "report/os/descriptor.h"
#include "report/process/target/target.h"

namespace seep {

class HolderWatch {
 public:
  HolderWatch(const Target& target, const AnalysisOptions& options, const Criteria& criteria)
      : target_(target), options_(options), criteria_(criteria) {}
  HolderWatch(const HolderWatch&) = delete;
  HolderWatch& operator=(const HolderWatch&) = delete;
  ~HolderWatch() { Abandon(); }

  // Call it a few times a second.
  void Poll();
  // Looks now whatever it costs, and waits for the result.
  void LookNow();
  // Gives the profile the last inspection, if that is of this very recording.
  void AddTo(Profile& profile);

 private:
  using Clock = std::chrono::steady_clock;

  void Start();
  void Collect(int wait_options);
  void Abandon();
  std::optional<Inspection> InspectSuspects(Descriptor memory) const;

  Target target_;
  const AnalysisOptions& options_;
  const Criteria& criteria_;
  Clock::time_point start_ = Clock::now();
  double next_age_ = 1;  // in seconds, like the next
  double cpu_time_ = 0;
  int helper_ = 0;
  Descriptor result_;
  std::optional<Inspection> last_;
};

}  // namespace seep
