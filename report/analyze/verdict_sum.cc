#include "report/analyze/verdict_sum.h"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <set>

#include "report/analyze/run_layout.h"
#include "report/analyze/site_sum.h"
#include "report/model/process_name.h"
#include "report/verdict/findings.h"

namespace seep {
namespace {

void MergeFinding(Finding& to, const Finding& from) {
  AddSite(to.site, from.site);
  AddShares(to.replicas, from.replicas);
  AddShares(to.processes, from.processes);
  to.bytes_per_second += from.bytes_per_second;
  to.areas_per_second += from.areas_per_second;
  to.calls += from.calls;
  to.since_seconds = std::min(to.since_seconds, from.since_seconds);
  to.held += from.held;
  if (to.count && from.count) to.count->number += from.count->number;
  to.evidence.freed_bytes += from.evidence.freed_bytes;
  // What one replica has shown holds for the same site in the others.
  if (from.decision < to.decision) {
    to.decision = from.decision;
    to.evidence = from.evidence;
  }
  if (to.usage && from.usage) to.usage->Add(*from.usage);
  std::ranges::transform(to.curve, from.curve, to.curve.begin(), std::plus{});
}

double EndOf(const Replica& replica) { return replica.start_seconds + replica.verdict.seconds; }

class VerdictSum {
 public:
  VerdictSum(std::span<const Replica> members, bool is_tree)
      : members_(members),
        is_tree_(is_tree),
        sum_{.clock = members[0].verdict.clock, .events = {}, .filter = members[0].verdict.filter} {
  }

  Verdict Run() {
    for (const Replica& member : members_) {
      const Verdict& verdict = member.verdict;
      sum_.seconds = std::max(sum_.seconds, EndOf(member));
      sum_.knows_frees &= verdict.knows_frees;
      sum_.events = sum_.events | verdict.events;
      sum_.smallest_leak = std::max(sum_.smallest_leak, verdict.smallest_leak);
      sum_.complete_share = std::min(sum_.complete_share, verdict.complete_share);
      sum_.filtered_leaks = std::max(sum_.filtered_leaks, verdict.filtered_leaks);
      const auto own = static_cast<double>(verdict.memory.last().resident);
      if (member.lasts && member.resident > 0)
        sum_.older_bytes += verdict.older_bytes * own / member.resident;
    }
    for (const auto list :
         {&Verdict::suspects, &Verdict::undecided, &Verdict::steady, &Verdict::suppressed}) {
      sum_.*list = Findings(list);
    }
    RankSuspects(sum_);
    if (is_tree_) ListEachCauseOnce();
    if (sum_.steady.size() > Verdict::kMostSteady) sum_.steady.resize(Verdict::kMostSteady);
    sum_.memory = Ledgers();
    if (is_tree_) ForecastLimit();
    AddWarnings();
    DrawConclusion();
    return std::move(sum_);
  }

 private:
  std::string NameOf(const Replica& member) const {
    return is_tree_ ? ProcessName(member.profile->process) : member.profile->path;
  }

  // Returns the member's curve over the time of the whole.
  std::vector<double> Stretched(const std::vector<double>& curve, const Replica& member) const {
    const auto count = static_cast<double>(curve.size());
    std::vector<double> points;
    for (size_t at = 0; at < curve.size(); ++at) {
      const double seconds = static_cast<double>(at) / count * sum_.seconds - member.start_seconds;
      const double own =
          member.verdict.seconds > 0 ? seconds / member.verdict.seconds * count : count;
      points.push_back(own < 0 ? 0 : curve[static_cast<size_t>(std::min(count - 1, own + 1e-9))]);
    }
    return points;
  }

  std::vector<Finding> Findings(std::vector<Finding> Verdict::*list) const {
    std::vector<Finding> all;
    std::map<std::string, std::vector<std::pair<const Replica*, double>>> rates;
    for (const Replica& member : members_) {
      if (list == &Verdict::steady && !member.lasts) continue;
      for (Finding finding : member.verdict.*list) {
        finding.replicas = {{member.profile->path, finding.site.amount.value}};
        finding.processes.clear();
        if (is_tree_) finding.processes = {{NameOf(member), finding.site.amount.value}};
        finding.curve = Stretched(finding.curve, member);
        // A worker that starts with the service has not begun to leak late.
        if (finding.since_seconds > 0 || member.start_seconds > sum_.seconds / 10)
          finding.since_seconds += member.start_seconds;
        // Files and addresses are those of one process.
        finding.files.clear();
        finding.file_count = 0;
        finding.ranges.clear();
        rates[finding.site.Key()].emplace_back(&member, finding.bytes_per_second);
        all.push_back(std::move(finding));
      }
    }
    std::vector<Finding> merged = MergeByKey(std::move(all), &Finding::site, MergeFinding);
    for (Finding& finding : merged) {
      if (is_tree_) finding.bytes_per_second = HighestJointRate(rates[finding.site.Key()]);
      if (finding.replicas.size() == 1) continue;
      const std::string heaviest = (is_tree_ ? finding.processes : finding.replicas)[0].name;
      for (std::string& note : finding.notes) note = fmt::format("{}: {}", heaviest, note);
    }
    return merged;
  }

  // The rates of workers add up only while they run side by side.
  static double HighestJointRate(const std::vector<std::pair<const Replica*, double>>& rates) {
    double highest = 0;
    for (const auto& [one, unused] : rates) {
      const double middle = (one->start_seconds + EndOf(*one)) / 2;
      double joint = 0;
      for (const auto& [other, rate] : rates)
        joint +=
            other->start_seconds <= middle && (other->lasts || middle <= EndOf(*other)) ? rate : 0;
      highest = std::max(highest, joint);
    }
    return highest;
  }

  // A site that leaks in one worker is not also undecided, or harmless, for the others' sake.
  void ListEachCauseOnce() {
    std::set<std::string> listed;
    for (std::vector<Finding>* findings : sum_.Shown()) {
      std::erase_if(*findings, [&](const Finding& finding) {
        return !listed.insert(finding.site.Key()).second;
      });
    }
    sum_.complete_java_share = members_[0].verdict.complete_java_share;
  }

  std::vector<Breakdown> EmptyHistory() const {
    const auto end_of = [](const Replica& member) {
      return member.start_seconds + member.verdict.memory.last().seconds;
    };
    const Replica& longest = *std::ranges::max_element(members_, {}, end_of);
    std::vector<Breakdown> history;
    for (int at = 0; is_tree_ && at <= Placement::kTimesOfRun; ++at)
      history.push_back({end_of(longest) * at / Placement::kTimesOfRun});
    for (size_t at = 0; !is_tree_ && at < longest.verdict.memory.history.size(); ++at)
      history.push_back({longest.verdict.memory.history[at].seconds});
    return history;
  }

  // Returns null if the member is not there at that point of the history.
  static const Breakdown* BreakdownAt(const Replica& member, std::span<const Breakdown> history,
                                      size_t at) {
    const std::vector<Breakdown>& own = member.verdict.memory.history;
    if (at + 1 == history.size()) return member.lasts ? &own.back() : nullptr;
    // Those that start within the first step are there from the start.
    if (at == 0) return member.start_seconds <= history[1].seconds ? &own.front() : nullptr;
    const double seconds = history[at].seconds - member.start_seconds;
    return seconds < 0 || (!member.lasts && seconds > member.verdict.seconds)
               ? nullptr
               : &LastBy(own, seconds);
  }

  Ledger Ledgers() const {
    Ledger sum{.is_measured = true, .history = EmptyHistory()};
    bool has_any = false;
    for (const Replica& member : members_) {
      const Ledger& ledger = member.verdict.memory;
      if (ledger.history.empty() && !is_tree_) return {};
      if (ledger.history.empty()) continue;
      has_any = true;
      for (size_t at = 0; at < sum.history.size(); ++at) {
        const Breakdown* own = BreakdownAt(member, sum.history, at);
        Breakdown& total = sum.history[at];
        if (own == nullptr) continue;
        total.resident += own->resident;
        std::ranges::transform(total.parts, own->parts, total.parts.begin(), std::plus{});
      }
      if (!member.lasts) continue;
      sum.is_measured &= ledger.is_measured;
      sum.heap_in_use += ledger.heap_in_use;
      sum.heap_error = std::hypot(sum.heap_error, ledger.heap_error);
      sum.swapped += ledger.swapped;
      sum.hugetlb = is_tree_ ? std::max(sum.hugetlb, ledger.hugetlb) : sum.hugetlb + ledger.hugetlb;
    }
    return has_any ? sum : Ledger{};
  }

  // The processes share a cgroup, and all their growth uses up its limit.
  void ForecastLimit() {
    std::optional<Headroom>& joint = sum_.memory.memory_limit;
    double rate = 0;
    for (const Replica& member : members_) {
      const std::optional<Headroom>& own = member.verdict.memory.memory_limit;
      if (!member.lasts || !own || (joint && own->limit != joint->limit)) continue;
      if (!joint || own->used > joint->used) joint = {own->limit, own->used};
      sum_.memory.limit_throttles = member.verdict.memory.limit_throttles;
      if (own->seconds_left.value_or(0) > 0) rate += (own->limit - own->used) / *own->seconds_left;
    }
    if (joint && rate > 0) joint->seconds_left = std::max(0.0, joint->limit - joint->used) / rate;
  }

  // Each text is given once, with the members that have it unless all do.
  void AddWarnings() {
    std::map<std::string, size_t> counts;
    for (const Replica& member : members_) {
      for (const Warning& warning : member.verdict.warnings) ++counts[warning.text];
    }
    std::set<std::pair<std::string, std::string>> modules;
    for (const Replica& member : members_) {
      for (const Warning& warning : member.verdict.warnings) {
        // The processes of a run have the same files.
        if (is_tree_ && !warning.module.empty()) {
          if (modules.emplace(warning.key, warning.module).second) sum_.warnings.push_back(warning);
          continue;
        }
        const size_t count = std::exchange(counts[warning.text], 0);
        // What grows beside one process is the suspect in another.
        const bool is_explained =
            is_tree_ && warning.key == "cgroup_growth" && !sum_.suspects.empty();
        if (count == 0 || is_explained) continue;
        const std::string whose = count >= members_.size() ? ""
                                  : count == 1
                                      ? NameOf(member) + ": "
                                      : fmt::format("{} and {} more: ", NameOf(member), count - 1);
        sum_.warnings.push_back({warning.key, whose + warning.text, warning.module});
      }
    }
    CountRepeats(sum_.warnings);
  }

  // A daemon's parent, or a worker that has just begun, is too short for a verdict. That says
  // nothing against the run.
  void DrawConclusion() {
    using enum Verdict::Conclusion;
    const Verdict::Conclusion first = members_[0].verdict.conclusion;
    bool are_alike = true;
    for (const Replica& member : members_) {
      const Verdict::Conclusion own = member.verdict.conclusion;
      sum_.is_in_doubt |= own != kNoLeak && (own != kTooShort || !is_tree_);
      are_alike &= own == first;
    }
    Conclude(sum_);
    if (are_alike || (is_tree_ && first == kBlind && sum_.suspects.empty()))
      sum_.conclusion = first;
  }

  std::span<const Replica> members_;
  bool is_tree_;
  Verdict sum_;
};

}  // namespace

Verdict SumOfProcesses(std::span<const Replica> processes) {
  return VerdictSum(processes, true).Run();
}

Verdict SumOfReplicas(std::span<const Replica> replicas) {
  return VerdictSum(replicas, false).Run();
}

}  // namespace seep
