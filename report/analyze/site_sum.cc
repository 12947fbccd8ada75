#include "report/analyze/site_sum.h"

#include "report/sites/references.h"

namespace seep {

void AddShares(std::vector<Share>& to, const std::vector<Share>& from) {
  for (const Share& share : from) {
    const auto known = std::ranges::find(to, share.name, &Share::name);
    if (known == to.end()) {
      to.push_back(share);
    } else {
      known->value += share.value;
    }
  }
  std::ranges::stable_sort(to, std::greater{}, &Share::value);
}

void AddSite(Site& to, const Site& from) {
  to.amount += from.amount;
  to.stack_count = std::max(to.stack_count, from.stack_count);
  AddShares(to.lines, from.lines);
  AddShares(to.threads, from.threads);
  AddShares(to.classes, from.classes);
  AddReferences(to.references, from.references);
  if (!to.holder) to.holder = from.holder;
}

}  // namespace seep
