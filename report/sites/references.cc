#include "report/sites/references.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "report/model/short_name.h"

namespace seep {

void AddReferences(std::vector<Reference>& to, const std::vector<Reference>& more) {
  to.insert(to.end(), more.begin(), more.end());
  std::map<std::tuple<Referrer, std::string, std::string>, double> totals;
  for (const auto& [referrer, name, module, bytes] : to) totals[{referrer, name, module}] += bytes;
  to.clear();
  for (const auto& [key, bytes] : totals) {
    if (bytes > 0) to.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), bytes});
  }
  std::ranges::stable_sort(to, std::greater{}, &Reference::bytes);
}

std::vector<Reference> ReferencesTo(const Profile& profile, const std::vector<uint32_t>& series) {
  std::vector<Reference> all;
  for (const uint32_t index : series) {
    for (const Scan::Holding& holding : profile.LastScan()->HoldingsOf(index)) {
      Reference& reference = all.emplace_back(Reference{holding.referrer, "", "", holding.bytes});
      if (holding.referrer != Referrer::kGlobal) continue;
      const Location& global = profile.locations[holding.location];
      if (!global.positions.empty()) reference.name = ShortName(global.positions[0].function);
      reference.module = profile.modules[global.module].path;
    }
  }
  std::vector<Reference> merged;
  AddReferences(merged, all);
  return merged;
}

}  // namespace seep
