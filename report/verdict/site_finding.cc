#include "report/verdict/site_finding.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "report/model/units.h"
#include "report/sites/references.h"
#include "report/verdict/assessment.h"
#include "report/verdict/findings.h"
#include "report/verdict/holders.h"
#include "report/verdict/jvm_causes.h"
#include "report/verdict/loss.h"
#include "report/verdict/mapping_findings.h"
#include "report/verdict/parameters.h"
#include "report/verdict/pool_findings.h"
#include "report/verdict/remedies.h"
#include "report/verdict/replacements.h"

namespace seep {
namespace {

constexpr std::string_view kMayAwaitCollection =
    "No garbage collection has run since most of this was allocated, so it may only await one. "
    "To tell, run jcmd PID GC.run while recording, or record with --references.";

class SiteEvaluator {
 public:
  SiteEvaluator(const AttributedProfile& attributed, const Ledger& ledger, const Group& group)
      : attributed_(attributed),
        ledger_(ledger),
        group_(group),
        timeline_(attributed.curves.timeline()),
        assessment_(Assess(attributed, group.members)),
        growth_(assessment_.growth),
        finding_(DescribeGrowth(timeline_, assessment_.curve, growth_)),
        purpose_(attributed.attributions[group.members[0]].jvm_purpose) {}

  Finding Run() {
    finding_.series = group_.members;
    finding_.evidence.doubtfully_lost_bytes = assessment_.loss.doubtful_bytes;
    finding_.resolution =
        assessment_.survival && assessment_.survival->stays_young ? 0 : growth_.resolution;
    const bool is_of_note = Grows(growth_.trend) || assessment_.loss.bytes > 0;
    SetAmounts(is_of_note ? LeakedAmounts() : HeldAmounts());
    if (is_of_note) remedy_ = FindRemedy(finding_.site);
    if (remedy_ != nullptr) finding_.remedy = remedy_->advice;
    if (!IsMadeOfBlocks(finding_.site.kind) && finding_.site.kind != Kind::kMemoryFile)
      DescribeRanges(attributed_, assessment_, finding_);
    if (is_of_note) GatherEvidence();
    finding_.explanation = Explain();
    if (finding_.explanation.is_certain) {
      SetAmounts(HeldAmounts());
      finding_.remedy.clear();
    } else if (is_of_note) {
      Annotate();
    }
    return std::move(finding_);
  }

 private:
  std::vector<Amount> HeldAmounts() const {
    std::vector<Amount> amounts;
    for (const uint32_t index : group_.members)
      amounts.push_back(attributed_.series[index]->At(finding_.last_tick).live);
    return amounts;
  }

  // Returns the leak, shared out among the series by what each has gained, kept or lost.
  std::vector<Amount> LeakedAmounts() const {
    std::vector<Amount> whole = HeldAmounts();
    std::vector<double> weights;
    const bool is_by_ages = assessment_.survival && assessment_.survival->survivors;
    double all = 0;
    for (size_t at = 0; at < whole.size(); ++at) {
      const uint32_t index = group_.members[at];
      const Series& series = *attributed_.series[index];
      // A part of a run has only what was gained within it.
      if (attributed_.profile.OmitsStart())
        whole[at] = series.At(finding_.last_tick).GrowthSince(series.At(0));
      if (whole[at].value <= 0) whole[at] = {};
      all += whole[at].value;
      weights.push_back(
          !Grows(growth_.trend) ? LostBytes(attributed_, index)
          : is_by_ages          ? assessment_.survival->old_by_member[at]
                                : std::max(0.0, series.At(finding_.last_tick).live.value -
                                                    series.At(timeline_.ticks[growth_.onset]).live.value));
    }
    // Beside what is lost, early growth may have been a cache's.
    const double grown = assessment_.loss.bytes > 0
                             ? std::min(growth_.bytes, growth_.bytes_at_recent_pace)
                             : growth_.bytes;
    const double leaked = std::max(Grows(growth_.trend) ? grown : 0, assessment_.loss.bytes);
    const double weight = std::reduce(weights.begin(), weights.end());
    const bool keeps_all =
        std::min(finding_.evidence.freed_bytes, all - leaked) < kNegligibleShare * all;
    if (Grows(growth_.trend) &&
        (weight <= 0 || (leaked >= kNearlyAll * all && (keeps_all || !is_by_ages)) ||
         IsOneBuffer()))
      return whole;
    for (size_t at = 0; at < whole.size(); ++at) {
      const double bytes = leaked * weights[at] / weight;
      const Amount& live =
          whole[at].value > 0
              ? whole[at]
              : attributed_.series[group_.members[at]]->At(finding_.last_tick).allocated;
      const double share = live.value > 0 ? bytes / live.value : 0;
      whole[at] = {bytes, live.count * share, live.variance * share};
    }
    return whole;
  }

  // Returns whether the site is a single block. If that keeps being copied into a larger one, all
  // of it counts as growth.
  bool IsOneBuffer() const {
    return attributed_.attributions[group_.members[0]].kind == Kind::kMalloc &&
           finding_.held.count < 1.5;
  }

  void SetAmounts(std::vector<Amount> amounts) {
    finding_.amounts = std::move(amounts);
    std::map<uint32_t, Amount> by_series;
    for (size_t at = 0; at < group_.members.size(); ++at)
      by_series[group_.members[at]] = finding_.amounts[at];
    finding_.site =
        DescribeSite(attributed_, group_, [&](uint32_t index) { return by_series[index]; });
  }

  bool IsCollected() const {
    return finding_.site.kind == Kind::kJavaObject ||
           (remedy_ != nullptr && remedy_->IsCollected());
  }

  // Returns whether the blocks that survive were left behind. Where many are closed, those that
  // survive a collection may just be still in use.
  bool AreLeftBehind() const {
    return attributed_.profile.age_records.empty() ||
           (assessment_.survival && assessment_.survival->survivors) ||
           MeanWorkingBytes(attributed_, group_.members) < kNegligibleShare * growth_.bytes;
  }

  // The entries of a cache that turns over after an attach outlive passing blocks too, but then the
  // pool needs no more chunks.
  bool MayReplaceOlderBlocks() const {
    return timeline_.began_late && finding_.site.kind == Kind::kPool &&
           ChunksAtEnd(attributed_, *attributed_.attributions[group_.members[0]].pool).value <
               growth_.bytes / 2;
  }

  void GatherEvidence() {
    Evidence& evidence = finding_.evidence;
    evidence.is_lost = assessment_.loss.bytes > 0;
    // An automatic scan's references are left out if they show a loss that is too doubtful to
    // count.
    if (!attributed_.profile.scans.empty() &&
        (attributed_.profile.HasRequestedScan() || evidence.is_lost ||
         LostBytes(attributed_, group_.members) <= kLostShare * finding_.held.value))
      finding_.site.references = ReferencesTo(attributed_.profile, group_.members);
    if (IsCollected()) evidence.collections = CollectionsSurvived(attributed_, assessment_);
    const Collections survived = evidence.collections.value_or(Collections{1, 1});
    const bool is_cache = remedy_ != nullptr && remedy_->release == Release::kEviction;
    const bool must_be_closed = remedy_ != nullptr && remedy_->MustBeClosed();
    // Garbage in the old generation outlives its kind too, and so do the JVM's own symbols. But
    // where most are closed in time, the rest were forgotten, whether or not they are garbage.
    if (assessment_.Outlives() && evidence.has_growth && (survived.full > 0 || must_be_closed) &&
        !is_cache && purpose_.empty() && (must_be_closed || !MayReplaceOlderBlocks())) {
      evidence.outlived = {assessment_.survival->horizon,
                           assessment_.survival->survivors->freed_share};
    }
    const bool are_unjoined = finding_.site.kind == Kind::kThread && finding_.usage &&
                              finding_.usage->unjoined >= finding_.held.count / 2;
    if (finding_.site.kind == Kind::kPool)
      evidence.abandoned_bytes = AbandonedBytes(attributed_, group_.members, finding_.last_tick);
    const bool are_abandoned = evidence.abandoned_bytes > kLostShare * growth_.bytes;
    const bool survives =
        must_be_closed && (survived.all > 0 || IsHeldByJava(attributed_.profile.inspection,
                                                            attributed_, group_.members));
    evidence.is_unclosed =
        evidence.has_growth && (are_unjoined || are_abandoned || (survives && AreLeftBehind()));
  }

  // Returns the first harmless cause that fits.
  Explanation Explain() const {
    if (Explanation ranges = ExplainRanges(attributed_, growth_, finding_);
        ranges.cause != Cause::kNone || !ranges.sentence.empty())
      return ranges;
    if (!Grows(growth_.trend)) return {};
    if (assessment_.IsTurnover()) {
      if (IsCollected() && (remedy_ == nullptr || !remedy_->MustBeClosed()))
        return {Cause::kGarbage, true};
      return {Cause::kLoad, true,
              fmt::format("What it allocated in the later half of the run was freed within {}.",
                          FormatDuration(assessment_.survival->horizon))};
    }
    if (!purpose_.empty()) {
      if (Explanation warm = ExplainAsWarmUp(attributed_, ledger_, growth_, finding_);
          warm.cause != Cause::kNone)
        return warm;
    }
    if (IsCollected() && !finding_.evidence.is_lost) {
      if (IsShownToBeGarbage(attributed_, assessment_, finding_)) return {Cause::kGarbage, true};
      // Native memory brings on no collection, so it is a danger even if it awaits one.
      if (finding_.site.kind == Kind::kJavaObject && finding_.evidence.collections->all == 0)
        return {Cause::kGarbage, false, std::string(kMayAwaitCollection)};
    }
    // No count of the whole shows what a pool's older blocks do, and older files are all known.
    const Kind kind = finding_.site.kind;
    if (!timeline_.began_late || kind == Kind::kJavaObject || kind == Kind::kPool ||
        kind == Kind::kMemoryFile)
      return {};
    Explanation older = ExplainByOlderMemory(attributed_, finding_, growth_.onset);
    // A cache that turns over after an attach outlives passing blocks too, but is not lost, and
    // holds nothing that others close at once.
    const bool is_forgotten =
        finding_.evidence.outlived && remedy_ != nullptr && remedy_->MustBeClosed();
    if ((finding_.evidence.is_lost || is_forgotten) && !older.is_certain) return {};
    older.is_certain &= !finding_.evidence.ShowsLeak();
    return older;
  }

  // Counts the things that the remedy names, such as streams. Each of them has several blocks, but
  // only one from the heaviest call.
  void CountUnits() {
    if (finding_.site.kind == Kind::kPool) {
      finding_.count = {finding_.site.amount.count, std::string(remedy_->unit)};
      return;
    }
    const Profile& profile = attributed_.profile;
    std::map<std::pair<uint32_t, uint32_t>, Amount> by_call;
    for (size_t at = 0; at < group_.members.size(); ++at) {
      const uint32_t caller = profile.nodes[profile.series[group_.members[at]].leaf].parent;
      if (caller == StackNode::kNone) continue;
      const uint32_t outer = profile.nodes[caller].parent;
      by_call[{profile.nodes[caller].location,
               outer == StackNode::kNone ? 0 : profile.nodes[outer].location}] +=
          finding_.amounts[at];
    }
    if (by_call.empty()) return;
    const auto heaviest =
        std::ranges::max_element(by_call, {}, [](const auto& entry) { return entry.second.value; });
    finding_.count = {heaviest->second.count, std::string(remedy_->unit)};
  }

  // Estimates how many calls of mmap have leaked. The kernel and the recording both merge
  // neighbours, so ranges say little about calls.
  void CountMappings() {
    const Amount& allocated = assessment_.curve.allocated.back();
    if (finding_.site.stack[0]->function.starts_with("mmap") && allocated.value > 0 &&
        !attributed_.IsMeasuredByPages(group_.members[0])) {
      const double calls = finding_.site.amount.value * allocated.count / allocated.value;
      finding_.count = {std::max(calls, finding_.site.amount.count), "mapping"};
    }
  }

  void Annotate() {
    const Site& site = finding_.site;
    if (remedy_ != nullptr && !remedy_->unit.empty()) CountUnits();
    if (MayReplaceOlderBlocks() && !finding_.evidence.ShowsLeak())
      finding_.notes.emplace_back(
          "The pool as a whole has not grown, so these blocks may only be replacing ones from "
          "before the recording.");
    if (site.kind == Kind::kMapping) CountMappings();
    if (!purpose_.empty() && site.frame < site.stack.size() && site.kind == Kind::kMalloc)
      finding_.notes.push_back(
          fmt::format("The JVM allocates this for its own use: {}.", purpose_));
    // Most arenas, and the classes of a loader that is in use, await no collection.
    if (remedy_ != nullptr && remedy_->IsCollected() &&
        remedy_->release != Release::kCloseUnlessAutomatic && purpose_.empty() &&
        !finding_.evidence.ShowsLeak() && finding_.evidence.collections->all == 0 &&
        !IsHeldByJava(attributed_.profile.inspection, attributed_, group_.members) &&
        !IsHeldByJava(attributed_.profile.holder_inspection, attributed_, group_.members))
      finding_.notes.emplace_back(kMayAwaitCollection);
    if (!finding_.evidence.ShowsLeak() &&
        !StackTellsKind(attributed_.attributions[group_.members[0]]))
      finding_.notes.emplace_back(
          "A script allocates this, and its frames are not in the stack. It may also be garbage "
          "that the script's runtime has yet to collect.");
    const size_t last = timeline_.ticks.size() - 1;
    const double gone = finding_.held.value - attributed_.curves.BytesAt(group_.members, last);
    if (site.kind != Kind::kJavaObject && finding_.held.value - gone < site.amount.value / 2 &&
        !attributed_.IsMeasuredByPages(group_.members[0])) {
      finding_.notes.push_back(
          attributed_.profile.import
              ? "It is gone in the last dump. If that was written at exit, it was still referenced."
              : fmt::format("{} was freed just before the process exited, so that much was still "
                            "referenced.",
                            FormatBytes(gone)));
    }
  }

  const AttributedProfile& attributed_;
  const Ledger& ledger_;
  const Group& group_;
  const Timeline& timeline_;
  const Assessment assessment_;
  const Growth& growth_;
  Finding finding_;
  std::string_view purpose_;  // in the JVM, if the memory is the JVM's own
  const Remedy* remedy_ = nullptr;
};

}  // namespace

Finding EvaluateSite(const AttributedProfile& attributed, const Ledger& ledger,
                     const Group& group) {
  return SiteEvaluator(attributed, ledger, group).Run();
}

}  // namespace seep
