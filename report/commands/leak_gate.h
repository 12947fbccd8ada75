// --fail-on-leak: turns verdicts into an exit status.
#pragma once

#include <optional>

#include "report/analyze/analysis.h"

namespace seep {

class LeakGate {
 public:
  // Without a size it lets all pass, and says nothing.
  explicit LeakGate(std::optional<double> failing_bytes) : failing_bytes_(failing_bytes) {}

  void Check(const Analysis& analysis);
  void NoteNoVerdict() { is_blind_ = true; }

  // Says why, unless the processes are in the clear.
  int Conclude() const;

 private:
  std::optional<double> failing_bytes_;
  std::optional<double> most_leaked_;
  bool is_all_proven_ = false;  // of that, none is mere growth
  bool is_blind_ = false;
  bool is_open_ = false;
  bool has_stacks_ = false;
};

}  // namespace seep
