#include "report/verdict/holders.h"

#include <map>

namespace seep {
namespace {

const Holder* MajorityHolder(const SeriesIds& members, const SampledHoldings& holdings_of) {
  std::map<std::pair<Holder::Root, std::string>, size_t> votes;
  size_t samples = 0;
  for (const uint32_t series : members) samples += holdings_of[series].size();
  for (const uint32_t series : members) {
    for (const Holding* holding : holdings_of[series]) {
      const Holder& holder = holding->holder;
      if (2 * ++votes[{holder.root, PathText(holder)}] > samples) return &holder;
    }
  }
  return nullptr;
}

// Classes and mapped buffers have no samples among malloc's blocks. Their holder is the only one of
// their kind that has enough to account for the suspect.
const Holder* OnlyLargeHolder(const Finding& finding, const Inspection& inspection,
                              BlockGroup::Form form) {
  std::vector<const Holder*> large;
  for (const BlockGroup& group : inspection.groups) {
    for (const Holding& holding : group.holdings) {
      if (group.form == form && holding.count > 1 && holding.bytes >= finding.site.amount.value / 2)
        large.push_back(&holding.holder);
    }
  }
  return large.size() == 1 ? large[0] : nullptr;
}

const Holder* HolderOf(const Finding& finding, const AttributedProfile& attributed,
                       const Inspection& inspection, const SampledHoldings& holdings_of) {
  using enum BlockGroup::Form;
  if (IsSuspect(finding.decision) && finding.site.kind == Kind::kMetaspace)
    return OnlyLargeHolder(finding, inspection, kClassLoaders);
  if (IsSuspect(finding.decision) && !finding.series.empty() &&
      attributed.series[finding.series[0]]->resource == Resource::kFile) {
    return OnlyLargeHolder(finding, inspection, kMappedFiles);
  }
  return MajorityHolder(finding.series, holdings_of);
}

}  // namespace

bool IsHeldByJava(const std::optional<Inspection>& inspection, const AttributedProfile& attributed,
                  const SeriesIds& members) {
  if (!inspection) return false;
  const Holder* holder =
      MajorityHolder(members, HoldingsBySeries(*inspection, attributed.series.size()));
  return holder != nullptr && holder->root == Holder::Root::kJava &&
         std::ranges::count(holder->path, "SoftReference") == 0;
}

void FindHolders(const AttributedProfile& attributed, Verdict& verdict) {
  using enum Holder::Root;
  const Profile& profile = attributed.profile;
  const auto& inspection = profile.inspection ? profile.inspection : profile.holder_inspection;
  if (!inspection) return;
  const SampledHoldings holdings_of = HoldingsBySeries(*inspection, attributed.series.size());
  for (auto* findings : verdict.Shown()) {
    for (Finding& finding : *findings) {
      const Holder* holder = HolderOf(finding, attributed, *inspection, holdings_of);
      if (holder == nullptr || holder->root == kUnknown) continue;
      // The rest of the recording knows better what a collection freed.
      if (profile.inspection || holder->root != kGarbage) finding.site.holder = *holder;
    }
  }
}

}  // namespace seep
