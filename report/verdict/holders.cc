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

}  // namespace

SampledHoldings HoldingsBySeries(const Inspection& inspection, size_t series_count) {
  SampledHoldings holdings_of(series_count);
  for (const BlockGroup& group : inspection.groups) {
    for (const Holding& holding : group.holdings) {
      for (const uint32_t series : holding.sampled_series) {
        if (series < series_count) holdings_of[series].push_back(&holding);
      }
    }
  }
  return holdings_of;
}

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
      const Holder* holder = MajorityHolder(finding.series, holdings_of);
      if (holder == nullptr || holder->root == kUnknown) continue;
      // The rest of the recording knows better what was lost, and what a collection freed.
      if (profile.inspection || (holder->root != kLost && holder->root != kGarbage))
        finding.site.holder = *holder;
    }
  }
}

}  // namespace seep
