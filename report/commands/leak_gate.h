// Turns verdicts into the exit status of --fail-on-leak.
#pragma once

#include <optional>

#include "report/analyze/combined_report.h"

namespace seep {

class LeakGate {
 public:
  // Without a size, the gate passes every verdict and prints nothing.
  explicit LeakGate(std::optional<double> failing_bytes) : failing_bytes_(failing_bytes) {}

  void Check(const CombinedReport& report);
  void NoteNoVerdict() { is_blind_ = true; }

  // Returns the exit status. It prints the reason, unless all the processes are cleared.
  int Conclude() const;

 private:
  std::optional<double> failing_bytes_;
  std::optional<double> most_leaked_;
  bool is_all_proven_ = false;  // whether all of that amount is a proven leak
  bool is_blind_ = false;
  bool lacks_memory_ = false;
  bool is_open_ = false;
  bool has_stacks_ = false;
};

}  // namespace seep
