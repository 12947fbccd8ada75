// Adds up the sites of several processes. Sites match by their function.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "report/model/verdict.h"

namespace seep {

void AddShares(std::vector<Share>& to, const std::vector<Share>& from);
void AddSite(Site& to, const Site& from);

// Merges the items whose sites have the same key. The heaviest of each key gives the name, the
// stack and the notes.
template <typename Item, typename SiteOf, typename Add>
std::vector<Item> MergeByKey(std::vector<Item> items, SiteOf site_of, Add add) {
  const auto bytes = [&](const Item& item) { return std::invoke(site_of, item).amount.value; };
  std::ranges::stable_sort(items, std::greater{}, bytes);
  std::unordered_map<std::string, size_t> places;
  std::vector<Item> merged;
  for (Item& item : items) {
    const auto [place, added] = places.try_emplace(std::invoke(site_of, item).Key(), merged.size());
    if (added) {
      merged.push_back(std::move(item));
    } else {
      add(merged[place->second], item);
    }
  }
  std::ranges::stable_sort(merged, std::greater{}, bytes);
  return merged;
}

}  // namespace seep
