#include "report/commands/leak_gate.h"

#include <fmt/core.h>

#include "report/commands/exit_status.h"
#include "report/console/messages.h"

namespace seep {

void LeakGate::Check(const CombinedReport& report) {
  using enum Verdict::Conclusion;
  for (const Replica& run : report.runs()) {
    const Verdict& verdict = run.verdict;
    if (!verdict.suspects.empty() && run.LeakedBytes() >= most_leaked_.value_or(0)) {
      most_leaked_ = run.LeakedBytes();
      is_all_proven_ = verdict.Count(Decision::kGrowing) == 0;
    }
    is_blind_ |= verdict.conclusion == kBlind || run.profile->snapshot_reason ||
                 (run.profile->import && verdict.conclusion == kTooShort);
    lacks_memory_ |= !run.profile->HasMemory();
    is_open_ |= verdict.conclusion == kUndecided || verdict.conclusion == kTooShort;
  }
  has_stacks_ |= !report.HidesAll();
}

int LeakGate::Conclude() const {
  if (!failing_bytes_) return 0;
  if (most_leaked_ && *most_leaked_ >= *failing_bytes_) {
    PrintMessage(fmt::format("--fail-on-leak fails: {} {} in one run.", FormatBytes(*most_leaked_),
                             is_all_proven_ ? "leaked" : "leaked or kept growing"));
    return exit_status::kLeak;
  }
  if (is_blind_) {
    PrintMessage(fmt::format(
        "--fail-on-leak fails, since {}.",
        lacks_memory_ ? "memory was not recorded: add it to -e" : "there is no verdict"));
    return exit_status::kNoVerdict;
  }
  if (!has_stacks_) {
    PrintMessage("--fail-on-leak fails, since --focus and --ignore leave nothing to judge.");
    return exit_status::kNoVerdict;
  }
  if (most_leaked_) {
    PrintMessage(
        fmt::format("--fail-on-leak passes: at most {} leaked or kept growing in a run, which is "
                    "under the limit of {}.",
                    FormatBytes(*most_leaked_), FormatBytes(*failing_bytes_)));
  } else if (is_open_) {
    PrintMessage("warning: --fail-on-leak passes, but a leak is not ruled out.");
  }
  return 0;
}

}  // namespace seep
