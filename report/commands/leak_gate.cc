#include "report/commands/leak_gate.h"

#include <fmt/core.h>

#include "report/commands/exit_status.h"
#include "report/console/messages.h"

namespace seep {

void LeakGate::Check(const Analysis& analysis) {
  using enum Verdict::Conclusion;
  const Verdict& verdict = analysis.verdict();
  double leaked = 0;
  for (const Finding& suspect : verdict.suspects) leaked += suspect.site.amount.value;
  if (!verdict.suspects.empty() && leaked >= most_leaked_.value_or(0)) {
    most_leaked_ = leaked;
    is_all_proven_ = verdict.Count(Decision::kGrowing) == 0;
  }
  is_blind_ |= verdict.conclusion == kBlind || analysis.profile().snapshot_reason ||
               (analysis.profile().import && verdict.conclusion == kTooShort);
  has_stacks_ |= !analysis.HidesAll();
  is_open_ |= verdict.conclusion == kUndecided || verdict.conclusion == kTooShort;
}

int LeakGate::Conclude() const {
  if (!failing_bytes_) return 0;
  if (most_leaked_ && *most_leaked_ >= *failing_bytes_) {
    PrintMessage(fmt::format("--fail-on-leak fails: {} {} in one process.",
                             FormatBytes(*most_leaked_),
                             is_all_proven_ ? "leaked" : "leaked or kept growing"));
    return exit_status::kLeak;
  }
  if (is_blind_) {
    PrintMessage("--fail-on-leak fails, since there is no verdict to go by.");
    return exit_status::kNoVerdict;
  }
  if (!has_stacks_) {
    PrintMessage("--fail-on-leak fails, since --focus and --ignore leave nothing to judge.");
    return exit_status::kNoVerdict;
  }
  if (most_leaked_) {
    PrintMessage(fmt::format(
        "--fail-on-leak passes: no process's suspects have more than {}, which is less than {}.",
        FormatBytes(*most_leaked_), FormatBytes(*failing_bytes_)));
  } else if (is_open_) {
    PrintMessage("warning: --fail-on-leak passes, but a leak is not ruled out.");
  }
  return 0;
}

}  // namespace seep
