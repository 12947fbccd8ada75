#include "report/write/wording/replica_wording.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/model/process_name.h"
#include "report/model/units.h"

namespace seep {
namespace {

std::string ReplicaText(const Replica& replica) {
  const Verdict& verdict = replica.verdict;
  switch (verdict.conclusion) {
    case Verdict::Conclusion::kLeak:
      return FormatCount(static_cast<double>(verdict.Count(Decision::kLeak)), "leak");
    case Verdict::Conclusion::kNoLeak:
      return "no leak";
    case Verdict::Conclusion::kUndecided:
      return verdict.suspects.empty() ? "undecided" : "growing";
    case Verdict::Conclusion::kTooShort:
      return replica.profile->snapshot_reason ? "one moment" : "too short";
    case Verdict::Conclusion::kBlind:
      return "no verdict";
  }
  return {};
}

int Urgency(const Verdict& verdict) {
  if (verdict.conclusion == Verdict::Conclusion::kLeak) return 3;
  if (!verdict.suspects.empty()) return 2;
  return verdict.conclusion == Verdict::Conclusion::kUndecided ? 1 : 0;
}

ReplicaRow RowOfReplica(const Replica& replica, bool is_of_tree) {
  const Verdict& verdict = replica.verdict;
  const auto resident = static_cast<double>(verdict.memory.last().resident);
  double rate = 0;
  for (const Finding& suspect : verdict.suspects) rate += suspect.bytes_per_second;
  return {is_of_tree ? ProcessName(replica.profile->process) : replica.profile->path,
          {ReplicaText(replica), verdict.suspects.empty() ? "" : FormatBytes(replica.LeakedBytes()),
           rate > 0 ? verdict.clock.FormatRate(rate, verdict.seconds) : "",
           !replica.lasts ? "ended"
           : resident > 0 ? FormatBytes(resident)
                          : "",
           verdict.clock.FormatSpan(verdict.seconds)}};
}

}  // namespace

std::vector<ReplicaRow> ReplicaRows(const Report& report, size_t most) {
  if (report.replicas.empty()) return {};
  std::vector<const Replica*> ranked;
  ranked.reserve(report.replicas.size());
  for (const Replica& replica : report.replicas) ranked.push_back(&replica);
  std::ranges::stable_sort(ranked, std::greater{}, [](const Replica* replica) {
    return std::tuple(Urgency(replica->verdict), replica->LeakedBytes(), replica->lasts,
                      replica->verdict.memory.last().resident);
  });
  const bool are_all_leaks = report.verdict.Count(Decision::kGrowing) == 0;
  std::vector<ReplicaRow> rows{
      {report.is_of_tree ? "process" : "replica",
       {"verdict", are_all_leaks ? "leaked" : "gained", "rate", "resident", "recorded"}}};
  for (const Replica* replica : ranked) {
    if (rows.size() > most) {
      rows.push_back({fmt::format("and {} more, none of them worse", ranked.size() - most)});
      break;
    }
    rows.push_back(RowOfReplica(*replica, report.is_of_tree));
  }
  return rows;
}

}  // namespace seep
