#include "report/commands/run_verdict.h"

#include "report/load/run_gathering.h"
#include "report/save/retention.h"
#include "report/write/text/text.h"

namespace seep {
namespace {

void NoteVerdictOn(const Profile& profile, const Verdict& verdict) {
  NoteVerdict(profile.path, !verdict.suspects.empty() || !profile.process.out_of_memory.empty() ||
                                !profile.children.grown.empty());
}

}  // namespace

void PrintRunVerdict(Profile leader, const Criteria& criteria,
                     const std::function<std::optional<Profile>(Profile)>& complete, LeakGate& gate,
                     std::ostream& out) {
  const std::string path = leader.path;
  std::vector<Profile> profiles;
  profiles.push_back(std::move(leader));
  GatherRuns(profiles, Scope::kTree);
  const auto complete_others = [&](Profile profile) -> std::optional<Profile> {
    return profile.path == path ? std::move(profile) : complete(std::move(profile));
  };
  CombinedReport combined(std::move(profiles), criteria, {.complete = complete_others});
  const Report& report = combined.report();
  gate.Check(combined);
  for (const Replica& process : report.replicas) NoteVerdictOn(*process.profile, process.verdict);
  // The leader's file is the way to all the others.
  NoteVerdictOn(report.profile, report.verdict);
  WriteText(report, out);
}

}  // namespace seep
