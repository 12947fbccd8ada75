#include "report/verdict/older_memory.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "report/model/units.h"
#include "report/sites/sites.h"
#include "report/verdict/holders.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

// A holding has a likely site only if this share of its samples are from that one.
constexpr double kUnanimousShare = 0.9;

// Moves what the inspection has explained out of the part from before attaching. It was there all
// the time, so each part's change stays as it is.
void ExplainOlderParts(const Breakdown& inspected, Ledger& ledger) {
  using enum Breakdown::Part;
  Breakdown recorded = ledger.last();
  // An inspection does not tell these from the memory that they lie in.
  recorded.parts[kMallocLive] += recorded.parts[kPoolsInUse] + recorded.parts[kPoolsFree];
  recorded.parts[kAnonymousMappings] += recorded.parts[kGcTables] + recorded.parts[kOtherJvm];
  std::array<double, Breakdown::kPartCount> older{};
  for (const Breakdown::Part part :
       {kMallocLive, kAllocatorRetained, kAnonymousMappings, kThreadStacks, kMetaspace}) {
    older[part] =
        static_cast<double>(std::max<int64_t>(0, inspected.parts[part] - recorded.parts[part]));
  }
  const double explained = std::accumulate(older.begin(), older.end(), 0.0);
  if (explained == 0) return;
  for (Breakdown& breakdown : ledger.history) {
    // The shares are rounded as a running sum, so that they leave no crumbs.
    const double moved = std::min(explained, static_cast<double>(breakdown.parts[kBeforeAttach]));
    double sum = 0;
    for (size_t part = 0; part < older.size(); ++part) {
      const int64_t below = std::llround(moved * (sum / explained));
      const int64_t bytes = std::llround(moved * ((sum += older[part]) / explained)) - below;
      breakdown.parts[part] += bytes;
      breakdown.parts[kBeforeAttach] -= bytes;
    }
  }
}

// A table whose pointer was dropped at start-up is lost, but it is no reason for a process to grow.
double RepeatedlyLostBytes(const Inspection& inspection) {
  double bytes = 0;
  for (const BlockGroup& group : inspection.groups) {
    for (const Holding& holding : group.holdings) {
      if (holding.holder.root == Holder::Root::kLost && holding.blocks >= kFewestLostSamples)
        bytes += holding.bytes;
    }
  }
  return bytes;
}

class SampleJoin {
 public:
  SampleJoin(const AttributedProfile& attributed, Verdict& verdict)
      : attributed_(attributed),
        inspection_(*attributed.profile.inspection),
        verdict_(verdict),
        holdings_of_(HoldingsBySeries(inspection_, attributed.series.size())),
        finding_of_(attributed.series.size()) {}

  void Run() {
    for (auto* findings : verdict_.Shown()) {
      for (Finding& finding : *findings) {
        for (const uint32_t series : finding.series) finding_of_[series] = &finding;
      }
    }
    for (size_t group = 0; group < inspection_.groups.size(); ++group) FindSite(group);
    for (const auto& [finding, older] : older_) {
      finding->notes.push_back(
          fmt::format("About {} more like them, {}, were there before seep attached, likely from "
                      "this line too.",
                      FormatCount(older.count), FormatBytes(older.value)));
    }
  }

 private:
  // Returns what the series have live in the holding, by the share of their samples that lie there.
  Amount NewerPart(const SeriesIds& members, const Holding& holding) const {
    Amount sum;
    for (const uint32_t series : members) {
      const auto& holdings = holdings_of_[series];
      const double share = static_cast<double>(std::ranges::count(holdings, &holding)) /
                           static_cast<double>(holdings.size());
      const Amount live = attributed_.series[series]->At(SIZE_MAX).live;
      sum += {live.value * share, live.count * share, live.variance * share};
    }
    return sum;
  }

  void FindSite(size_t index) {
    const BlockGroup& group = inspection_.groups[index];
    const Holding& holding = group.holdings[0];
    // Blocks of any size and no type have too little in common.
    if (group.form == BlockGroup::Form::kUntyped && !group.HasOneSize()) return;
    std::set<uint32_t> sampled(holding.sampled_series.begin(), holding.sampled_series.end());
    sampled.erase(sampled.lower_bound(static_cast<uint32_t>(holdings_of_.size())), sampled.end());
    const SeriesIds all(sampled.begin(), sampled.end());

    // A finding's series are one site, whichever wrappers they pass through.
    std::map<Finding*, SeriesIds> by_finding;
    for (const uint32_t series : all) by_finding[finding_of_[series]].push_back(series);
    std::vector<Group> sites = GroupByFunction(attributed_, by_finding[nullptr], {});
    for (auto& [finding, members] : by_finding) {
      if (finding != nullptr) sites.push_back({std::move(members)});
    }
    const double newer = NewerPart(all, holding).value;
    for (const Group& site : sites) {
      const Amount own = NewerPart(site.members, holding);
      if (own.value == 0 || own.value < kUnanimousShare * newer) continue;
      Finding* finding = finding_of_[site.members[0]];
      const AmountOf live = [this](uint32_t series) {
        return attributed_.series[series]->At(SIZE_MAX).live;
      };
      verdict_.likely_sites.push_back(
          {index,
           finding != nullptr ? finding->site.name : DescribeSite(attributed_, site, live).name,
           std::min(own.value, holding.bytes)});
      if (finding != nullptr) NoteOlder(holding, own, *finding);
    }
  }

  void NoteOlder(const Holding& holding, const Amount& newer, Finding& finding) {
    const double older = holding.bytes - newer.value;
    if (finding.decision == Decision::kHarmless ||
        older < std::max(verdict_.smallest_leak, 2 * newer.Error())) {
      return;
    }
    older_[&finding] += {older, holding.count * older / holding.bytes};
  }

  const AttributedProfile& attributed_;
  const Inspection& inspection_;
  Verdict& verdict_;
  SampledHoldings holdings_of_;
  std::vector<Finding*> finding_of_;
  std::map<Finding*, Amount> older_;
};

}  // namespace

void DoubtOlderMemory(const AttributedProfile& attributed, Verdict& verdict) {
  // Programs lose a little as they start, and a small one has little else.
  constexpr double kNotableBytes = 16 << 20;
  constexpr double kNotableLostShare = 0.02;
  const Profile& profile = attributed.profile;
  Ledger ledger = verdict.memory;
  const auto resident = static_cast<double>(ledger.last().resident);
  verdict.older_bytes = static_cast<double>(ledger.last().parts[Breakdown::kBeforeAttach]);
  if (profile.inspection) ExplainOlderParts(profile.inspection->memory, ledger);
  const auto older = static_cast<double>(ledger.last().parts[Breakdown::kBeforeAttach]);
  const double lost = profile.inspection ? RepeatedlyLostBytes(*profile.inspection) : 0;
  if (lost > 0 && lost >= std::max(verdict.smallest_leak, kNotableLostShare * resident) &&
      verdict.suspects.empty()) {
    verdict.is_in_doubt = true;
    verdict.warnings.push_back(
        {"lost_before",
         fmt::format(
             "{} is lost, which is a leak, but {}", FormatBytes(lost),
             !profile.censuses.empty() && profile.censuses.back().may_miss_blocks
                 ? "seep saw too little of it being allocated to name the line. It cannot see all "
                   "calls after this attach: restart the process under seep run."
                 : "too little was lost while seep watched to name the line. Attach for longer, "
                   "under the load that makes the process grow.")});
  } else if (!profile.time_range && older > std::max(kNotableBytes, resident / 2)) {
    verdict.is_in_doubt = true;
    verdict.warnings.push_back(
        {"began_late", fmt::format("{} of resident memory was allocated before the recording "
                                   "began, so the verdict does not cover it.{}",
                                   FormatShare(older / resident),
                                   profile.inspection ? "" : " seep inspect shows what it is.")});
  }
}

void JoinInspection(const AttributedProfile& attributed, Verdict& verdict) {
  ExplainOlderParts(attributed.profile.inspection->memory, verdict.memory);
  // The samples know only the newer blocks.
  if (const Inspection& inspection = *attributed.profile.inspection;
      !inspection.allocators.empty()) {
    const Breakdown last = verdict.memory.last();
    const auto chunks =
        static_cast<double>(last.parts[Breakdown::kPoolsInUse] + last.parts[Breakdown::kPoolsFree]);
    verdict.memory.heap_in_use = std::max(0.0, inspection.in_use - chunks);
  }
  SampleJoin(attributed, verdict).Run();
}

}  // namespace seep
