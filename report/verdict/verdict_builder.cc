#include "report/verdict/verdict_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "report/attribute/known_code.h"
#include "report/ledger/ledger_builder.h"
#include "report/model/units.h"
#include "report/sites/wrappers.h"
#include "report/verdict/caveats.h"
#include "report/verdict/cgroup_growth.h"
#include "report/verdict/findings.h"
#include "report/verdict/headroom.h"
#include "report/verdict/holders.h"
#include "report/verdict/ledger_findings.h"
#include "report/verdict/loss.h"
#include "report/verdict/mapping_findings.h"
#include "report/verdict/older_memory.h"
#include "report/verdict/parameters.h"
#include "report/verdict/pool_findings.h"
#include "report/verdict/remedies.h"
#include "report/verdict/replacements.h"
#include "report/verdict/site_finding.h"
#include "report/verdict/site_search.h"

namespace seep {
namespace {

// Returns whether the VM thread made this allocation for a class loader. A loader that finds
// metaspace full has the VM thread collect, and then allocate for it.
bool IsOnBehalfOfLoader(const Stack& stack) {
  return std::ranges::any_of(stack, [](const Frame* frame) {
    return frame->function.starts_with("VM_CollectForMetadataAllocation");
  });
}

double Size(const Finding& finding) { return finding.site.amount.value; }

// Returns whether a steady finding is left out of the report. Level mappings, files and stacks
// matter only where they are resident, and the ledger already shows metaspace.
bool IsMostlyAbsent(const Finding& finding) {
  if (finding.site.kind == Kind::kMetaspace) return true;
  if (finding.explanation.cause == Cause::kAddressSpace) return false;
  return finding.usage
             ? finding.usage->resident < Size(finding) / 2
             : !IsMadeOfBlocks(finding.site.kind) && finding.site.kind != Kind::kMemoryFile;
}

class VerdictBuilder {
 public:
  explicit VerdictBuilder(const AttributedProfile& attributed)
      : attributed_(attributed),
        profile_(attributed.profile),
        timeline_(attributed.curves.timeline()) {}

  Verdict Run() {
    verdict_.seconds = profile_.ticks.empty() ? 0 : profile_.ticks.back().seconds;
    verdict_.clock = profile_.clock();
    verdict_.smallest_leak = SmallestSampledLeak();
    if (profile_.events.Has(Event::kMemory)) verdict_.memory = BuildLedger(attributed_);
    verdict_.events = profile_.events;
    using enum Verdict::Conclusion;
    if (profile_.IsInspection()) {
      verdict_.conclusion = kTooShort;
      verdict_.warnings = profile_.AllWarnings();
      return std::move(verdict_);
    }
    if (!profile_.HasMemory() || !profile_.blind_spots.empty()) {
      verdict_.conclusion = kBlind;
    } else if (const auto contradiction = CheckSamplesAgainstAllocator(attributed_)) {
      verdict_.warnings.push_back(*contradiction);
      verdict_.conclusion = kBlind;
    } else if (profile_.snapshot_reason || !IsLongEnoughForVerdict(timeline_)) {
      if (!profile_.snapshot_reason && CountsEveryLostBlock(profile_))
        FindLostBlocks(attributed_.Of({Kind::kMalloc}));
      RankSuspects(verdict_);
      verdict_.conclusion = !verdict_.suspects.empty() ? kLeak
                            : StopsEarly(profile_)     ? kBlind
                                                       : kTooShort;
    } else {
      for (const Kind kind : kKindsWithSites) FindAll(kind);
      FoldSideEffects();
      EvaluatePools(attributed_, verdict_);
      if (profile_.events.Has(Event::kMemory)) EvaluateLedger(attributed_, verdict_);
      AddDoubts(attributed_, verdict_);
      WarnOfUnseenPools(attributed_, verdict_);
      if (verdict_.memory.is_measured) ExplainCgroupGrowth(attributed_, verdict_);
      Rank();
      DoubtOlderMemory(attributed_, verdict_);
      Conclude(verdict_);
    }
    if (verdict_.memory.is_measured) ForecastLimits(attributed_, verdict_);
    AddCaveats(attributed_, verdict_);
    FindHolders(attributed_, verdict_);
    if (profile_.inspection) JoinInspection(attributed_, verdict_);
    return std::move(verdict_);
  }

 private:
  // Returns the smallest leak that the samples would surely show, at the run's mean sampling
  // interval.
  double SmallestSampledLeak() const {
    double weighted = 0;
    for (size_t moment = 1; moment <= timeline_.shutdown; ++moment) {
      weighted += static_cast<double>(profile_.ticks[timeline_.ticks[moment]].interval) *
                  (timeline_.seconds[moment] - timeline_.seconds[moment - 1]);
    }
    const double seconds =
        timeline_.shutdown == 0 ? 0 : timeline_.seconds[timeline_.shutdown] - timeline_.seconds[0];
    return std::max(timeline_.smallest_leak,
                    seconds > 0 ? kSigmas * kSigmas * weighted / seconds : 0);
  }

  SeriesIds WithoutJvm(SeriesIds members) const {
    std::erase_if(members, [&](uint32_t index) {
      return !attributed_.attributions[index].jvm_purpose.empty();
    });
    return members;
  }

  // Adds the sites whose lost blocks are evidence though they do not grow. Returns the remaining
  // series.
  SeriesIds FindLostBlocks(SeriesIds members) {
    SeriesIds lost = WithoutJvm(members);
    std::erase_if(lost, [&](uint32_t index) { return LostBytes(attributed_, index) == 0; });
    const std::set<uint32_t> wrappers = FindWrappers(attributed_, lost, Without(members, lost));
    for (const Group& group : GroupByFunction(attributed_, lost, wrappers)) {
      if (Assess(attributed_, group.members).loss.bytes == 0) continue;
      AddFinding(EvaluateSite(attributed_, verdict_.memory, group), verdict_);
      members = Without(std::move(members), group.members);
    }
    return members;
  }

  void FindAll(Kind kind) {
    SeriesIds rest =
        kind == Kind::kPool ? TrustedPoolBlocks(attributed_, verdict_) : attributed_.Of({kind});
    std::erase_if(rest,
                  [this](uint32_t index) { return attributed_.attributions[index].is_chunk; });
    if (rest.empty()) return;
    SiteSearchResult search = SearchSites(
        attributed_, attributed_.curves,
        [this](const SeriesIds& members) { return Assess(attributed_, members); },
        WithoutJvm(rest));
    std::ranges::move(GrowthCausedInJvm(rest), std::back_inserter(search.suspects));
    std::vector<Finding> findings;
    for (const Group& group : search.suspects) {
      findings.push_back(EvaluateSite(attributed_, verdict_.memory, group));
      rest = Without(std::move(rest), group.members);
    }
    if (kind == Kind::kMalloc && CountsEveryLostBlock(profile_))
      rest = FindLostBlocks(std::move(rest));
    if (kind == Kind::kMapping || kind == Kind::kFile) {
      for (Finding& finding : FindGrowthInNumber(attributed_, rest)) {
        rest = Without(std::move(rest), finding.series);
        if (const Remedy* remedy = FindRemedy(finding.site)) finding.remedy = remedy->advice;
        AddFinding(std::move(finding), verdict_);
      }
    }
    std::vector<SeriesIds> small;
    for (Group& group : GroupByFunction(attributed_, rest, search.wrappers)) {
      if (attributed_.curves.Bound(group.members) >= timeline_.smallest_leak) {
        findings.push_back(EvaluateSite(attributed_, verdict_.memory, group));
      } else {
        small.push_back(std::move(group.members));
      }
    }
    ExplainByReplacing(findings, std::move(small));
    for (Finding& finding : findings) AddFinding(std::move(finding), verdict_);
  }

  void ExplainByReplacing(std::vector<Finding>& findings, std::vector<SeriesIds> others) const {
    std::vector<Finding*> candidates;
    std::vector<SeriesIds> growing;
    for (Finding& finding : findings) {
      const bool is_open = Decide(finding) != Decision::kHarmless && !finding.evidence.is_lost;
      if (is_open) candidates.push_back(&finding);
      if (is_open || !Grows(finding.trend)) (is_open ? growing : others).push_back(finding.series);
    }
    const std::vector<bool> replaces = FindReplacements(attributed_, growing, others);
    for (size_t at = 0; at < candidates.size(); ++at) {
      if (!replaces[at]) continue;
      candidates[at]->explanation = {
          Cause::kReplacing, !candidates[at]->evidence.ShowsLeak(),
          "It gains only as much as other sites lose, so it replaces their memory."};
    }
  }

  // Finds the JVM's own memory that one function of the application keeps making grow.
  std::vector<Group> GrowthCausedInJvm(const SeriesIds& candidates) const {
    std::map<std::pair<std::string_view, uint32_t>, SeriesIds> by_cause;
    SeriesIds on_behalf;
    for (const uint32_t index : candidates) {
      const auto& [stack, path, purpose, kind, pool, is_chunk] = attributed_.attributions[index];
      // What the collector takes follows from the size of the heap, whoever happens to allocate.
      if (purpose == known::kCollector) continue;
      if (kind == Kind::kMetaspace && path.empty() && IsOnBehalfOfLoader(stack))
        on_behalf.push_back(index);
      if (!purpose.empty() && !path.empty()) {
        by_cause[{purpose, stack[path[0]]->function_id}].push_back(index);
      }
    }
    std::vector<Group> groups;
    for (auto& [cause, members] : by_cause) {
      if (attributed_.curves.Bound(members) >= timeline_.smallest_leak &&
          Assess(attributed_, members).IsSuspect()) {
        groups.push_back({std::move(members), cause.second});
      }
    }
    if (groups.size() == 1) Append(groups[0].members, on_behalf);
    return groups;
  }

  // Turns what the JVM mallocs for each leaked class or thread into a note on that leak, since it
  // is no finding of its own.
  void FoldSideEffects() {
    for (auto* findings : {&verdict_.undecided, &verdict_.suspects}) {
      for (Finding& cause : verdict_.suspects) {
        if (cause.site.kind != Kind::kMetaspace && cause.site.kind != Kind::kThread) continue;
        for (Finding& other : *findings) {
          if (other.site.kind != Kind::kMalloc || other.site.name != cause.site.name ||
              other.series.empty() ||
              attributed_.attributions[other.series[0]].jvm_purpose.empty() ||
              Size(other) > Size(cause))
            continue;
          cause.notes.push_back(fmt::format("The JVM holds another {} from malloc for them.",
                                            FormatBytes(Size(other))));
          other.series.clear();
        }
      }
      std::erase_if(*findings, [](const Finding& finding) { return finding.series.empty(); });
    }
  }

  void Rank() {
    for (auto* findings : verdict_.Shown())
      std::ranges::stable_sort(*findings, std::greater{}, Size);
    RankSuspects(verdict_);
    for (const Finding& finding : verdict_.steady) {
      if (IsMadeOfBlocks(finding.site.kind) && !finding.series.empty() &&
          attributed_.attributions[finding.series[0]].jvm_purpose.empty())
        verdict_.smallest_leak =
            std::max(verdict_.smallest_leak, std::min(finding.resolution, finding.held.value));
    }
    const double heap = attributed_.curves.Sum(attributed_.Of({Kind::kMalloc})).live.back().value;
    size_t listed = 0;
    std::erase_if(verdict_.steady, [&](const Finding& finding) {
      if (finding.series.empty()) return false;
      return std::ranges::max(finding.curve) <
                 std::max(timeline_.smallest_leak, kNegligibleShare * heap) ||
             Size(finding) < timeline_.smallest_leak / 4 || IsMostlyAbsent(finding) ||
             ++listed > Verdict::kMostSteady;
    });
  }

  const AttributedProfile& attributed_;
  const Profile& profile_;
  const Timeline& timeline_;
  Verdict verdict_;
};

}  // namespace

Verdict BuildVerdict(const AttributedProfile& attributed) {
  return VerdictBuilder(attributed).Run();
}

}  // namespace seep
