#include "report/model/inspection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace seep {

double BlockGroup::Sum(double Holding::*field) const {
  double sum = 0;
  for (const Holding& holding : holdings) sum += holding.*field;
  return sum;
}

double BlockGroup::BytesFrom(Holder::Root root) const {
  double sum = 0;
  for (const Holding& holding : holdings) sum += holding.holder.root == root ? holding.bytes : 0;
  return sum;
}

const Holding* BlockGroup::LargestHeld() const {
  const auto found = std::ranges::find_if(
      holdings, [](const Holding& each) { return each.holder.root != Holder::Root::kLost; });
  return found == holdings.end() ? nullptr : &*found;
}

double Inspection::BytesFrom(Holder::Root root) const {
  double sum = 0;
  for (const BlockGroup& group : groups) sum += group.IsInMalloc() ? group.BytesFrom(root) : 0;
  return sum;
}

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

std::string GroupName(const BlockGroup& group) {
  using enum BlockGroup::Form;
  if (group.form == kUntyped)
    return group.name.ends_with("nodes") ? group.name : "blocks of " + group.name;
  if (group.form == kType) return group.name;
  if (group.form == kClassLoaders) return "classes of " + group.name;
  std::string plural = group.name;
  return plural.insert(std::min(plural.find(" of "), plural.size()), "s");
}

std::string PathText(const Holder& holder) {
  return fmt::format("{}", fmt::join(holder.path, " > "));
}

}  // namespace seep
