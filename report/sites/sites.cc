#include "report/sites/sites.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "report/sites/references.h"

namespace seep {
namespace {

// Stacks that share no allocating function are named by a frame that this share of them passes
// through.
constexpr double kDominantShare = 0.8;

std::vector<Share> PositiveShares(std::map<std::string, double> totals) {
  std::erase_if(totals, [](const auto& total) { return total.second <= 0; });
  return SortedShares(totals);
}

struct Weighed {
  const Attribution* attribution;
  double bytes;
};

// Adds up equal stacks, and returns them heaviest first.
std::vector<Weighed> Distinct(const std::vector<Weighed>& all) {
  std::vector<Weighed> stacks;
  std::unordered_map<std::string_view, size_t> places;
  for (const auto& [attribution, bytes] : all) {
    const std::span frames = std::as_bytes(std::span(attribution->stack));
    const auto [place, added] = places.try_emplace(
        {reinterpret_cast<const char*>(frames.data()), frames.size()}, stacks.size());
    if (added) stacks.push_back({attribution, 0});
    stacks[place->second].bytes += bytes;
  }
  std::ranges::stable_sort(stacks, std::greater{}, &Weighed::bytes);
  return stacks;
}

// Returns the innermost function that most of the amount passes through. Some stacks' amounts may
// be negative.
std::optional<uint32_t> DominantFunction(const std::vector<Weighed>& stacks) {
  struct Passing {
    double bytes = 0;
    double weight = 0;
    double weighted_depth = 0;
    const Weighed* last = nullptr;  // recursion counts once
  };
  std::unordered_map<uint32_t, Passing> functions;
  double total = 0;
  for (const Weighed& each : stacks) {
    const auto& [attribution, bytes] = each;
    total += bytes;
    for (size_t depth = 0; bytes != 0 && depth < attribution->path.size(); ++depth) {
      Passing& passing = functions[attribution->PathFrame(depth)->function_id];
      if (std::exchange(passing.last, &each) == &each) continue;
      passing.bytes += bytes;
      passing.weight += std::abs(bytes);
      passing.weighted_depth += std::abs(bytes) * static_cast<double>(depth);
    }
  }
  std::erase_if(functions,
                [&](const auto& entry) { return entry.second.bytes <= kDominantShare * total; });
  if (functions.empty()) return std::nullopt;
  return std::ranges::min_element(
             functions, {},
             [](const auto& entry) {
               return std::pair(entry.second.weighted_depth / entry.second.weight, entry.first);
             })
      ->first;
}

// Returns the position in the stack at which the path has the function.
std::optional<size_t> PositionIn(const Attribution& attribution, std::optional<uint32_t> function) {
  const auto at = std::ranges::find(attribution.path, function, [&](uint32_t position) {
    return attribution.stack[position]->function_id;
  });
  return at == attribution.path.end() ? std::nullopt : std::optional<size_t>(*at);
}

}  // namespace

Site DescribeSite(const AttributedProfile& attributed, const Group& group,
                  const AmountOf& amount_of) {
  Site site;
  std::map<std::string, double> threads;
  std::map<std::string, double> classes;
  std::vector<Weighed> members;
  for (const uint32_t index : group.members) {
    const Amount amount = amount_of(index);
    const Attribution& attribution = attributed.attributions[index];
    site.amount += amount;
    threads[attributed.series[index]->thread] += amount.value;
    if (const Frame& leaf = *attribution.stack[0]; leaf.kind == FrameKind::kClass) {
      classes[leaf.function] += amount.value;
    }
    members.push_back({&attribution, amount.value});
  }
  site.threads = PositiveShares(std::move(threads));
  site.classes = PositiveShares(std::move(classes));
  if (attributed.profile.HasRequestedScan())
    site.references = ReferencesTo(attributed.profile, group.members);
  const std::vector<Weighed> stacks = Distinct(members);
  site.stack_count =
      std::ranges::count_if(stacks, [](const Weighed& each) { return each.bytes > 0; });

  const std::string_view purpose = stacks[0].attribution->jvm_purpose;
  const auto function =
      group.function || !purpose.empty() ? group.function : DominantFunction(stacks);

  std::map<const Frame*, double> frames;
  for (const auto& [attribution, bytes] : stacks) {
    if (const auto at = PositionIn(*attribution, function))
      frames[attribution->stack[*at]] += bytes;
  }
  std::map<std::string, double> lines;
  for (const auto& [frame, bytes] : frames) lines[frame->Describe()] += bytes;
  site.lines = PositiveShares(std::move(lines));
  site.name = purpose.empty() ? "many small sites" : fmt::format("JVM: {}", purpose);
  site.kind = stacks[0].attribution->kind;
  site.stack = stacks[0].attribution->stack;
  site.frame = site.stack.size();
  // The site shows the heaviest stack that passes through its heaviest line.
  for (const auto& [attribution, bytes] : stacks) {
    const auto at = PositionIn(*attribution, function);
    if (!at || (!site.lines.empty() && attribution->stack[*at]->Describe() != site.lines[0].name)) {
      continue;
    }
    site.stack = attribution->stack;
    site.frame = *at;
    site.name = site.stack[*at]->Describe();
    break;
  }
  return site;
}

std::vector<Group> GroupByFunction(const AttributedProfile& attributed, const SeriesIds& members,
                                   const std::set<uint32_t>& wrappers) {
  std::map<std::pair<std::string_view, std::optional<uint32_t>>, SeriesIds> by_key;
  for (const uint32_t index : members) {
    const Attribution& attribution = attributed.attributions[index];
    if (!attribution.jvm_purpose.empty()) {
      by_key[{attribution.jvm_purpose, std::nullopt}].push_back(index);
      continue;
    }
    const auto function_at = [&](size_t depth) {
      return attribution.PathFrame(depth)->function_id;
    };
    size_t depth = 0;
    while (depth + 1 < attribution.path.size() && wrappers.contains(function_at(depth))) ++depth;
    by_key[{"", function_at(depth)}].push_back(index);
  }
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (auto& [key, group] : by_key) groups.push_back({std::move(group), key.second});
  return groups;
}

}  // namespace seep
