#include "report/inspect/inspection_sum.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "report/model/profile.h"

namespace seep {
namespace {

enum Backing : size_t { kPrivate, kOfFile, kSharedMemory, kBackings };

// Returns PSS divided by RSS, for each sort of mapping.
std::array<double, kBackings> ReadOwnShares(const Target& target) {
  std::array<double, kBackings> resident{};
  std::array<double, kBackings> own{};
  Backing backing = kPrivate;
  std::istringstream lines(target.Read("smaps"));
  for (std::string line; std::getline(lines, line);) {
    const size_t blank = line.find(' ');
    if (line.find('-') < blank) {
      const bool is_shared = line.substr(blank + 1, 4).ends_with('s');
      const size_t path = line.find('/');
      const bool is_in_memory = path == std::string::npos || line.ends_with(kDeletedSuffix) ||
                                line.compare(path, 5, "/dev/") == 0;
      backing = is_shared && is_in_memory   ? kSharedMemory
                : path != std::string::npos ? kOfFile
                                            : kPrivate;
    }
    if (line.starts_with("Rss:")) resident[backing] += std::stod(line.substr(blank));
    if (line.starts_with("Pss:")) own[backing] += std::stod(line.substr(blank));
  }
  for (size_t at = 0; at < kBackings; ++at) own[at] = resident[at] > 0 ? own[at] / resident[at] : 1;
  return own;
}

}  // namespace

// Untyped blocks are the same thing in two processes only if they have one size and holder.
void InspectionSum::AddGroup(BlockGroup group) {
  const bool is_untyped = group.form == BlockGroup::Form::kUntyped;
  const auto [place, added] = groups_.try_emplace(
      {group.form, group.name, is_untyped && group.HasOneSize() ? group.smallest : 0,
       is_untyped ? PathText(group.holdings[0].holder) : ""},
      sum_.groups.size());
  group.processes = {{sum_.processes.size() - 1, group.bytes()}};
  if (added) return sum_.groups.push_back(std::move(group));

  BlockGroup& sum = sum_.groups[place->second];
  sum.smallest = std::min(sum.smallest, group.smallest);
  sum.largest = std::max(sum.largest, group.largest);
  sum.resident += group.resident;
  if (sum.processes.back().first != group.processes[0].first)
    sum.processes.emplace_back(group.processes[0].first, 0);
  sum.processes.back().second += group.bytes();
  for (const Holding& holding : group.holdings) {
    const auto known = std::ranges::find(sum.holdings, holding.holder, &Holding::holder);
    Holding& total =
        known != sum.holdings.end() ? *known : sum.holdings.emplace_back(Holding{holding.holder});
    for (const auto field : {&Holding::bytes, &Holding::blocks, &Holding::count})
      total.*field += holding.*field;
  }
}

void InspectionSum::Add(Inspection inspection, const Target& target) {
  const std::array<double, kBackings> shares = ReadOwnShares(target);
  const std::string title = target.Title();
  Inspection::Member& member = sum_.processes.emplace_back(
      Inspection::Member{target.pid(), title.empty() ? target.ProgramName() : title,
                         static_cast<double>(inspection.memory.resident), 0, inspection.in_use});
  for (size_t part = 0; part < Breakdown::kPartCount; ++part) {
    const Backing backing = part == Breakdown::kMappedFiles    ? kOfFile
                            : part == Breakdown::kSharedMemory ? kSharedMemory
                                                               : kPrivate;
    const int64_t bytes =
        std::llround(static_cast<double>(inspection.memory.parts[part]) * shares[backing]);
    sum_.memory.parts[part] += bytes;
    sum_.memory.resident += bytes;
    member.own += static_cast<double>(bytes);
  }
  sum_.unix_seconds = inspection.unix_seconds;
  for (const auto field :
       {&Inspection::duration, &Inspection::swapped, &Inspection::in_use, &Inspection::unread})
    sum_.*field += inspection.*field;
  if (sum_.runtime.empty()) sum_.runtime = inspection.runtime;
  for (const std::string& name : inspection.allocators) {
    if (std::ranges::count(sum_.allocators, name) == 0) sum_.allocators.push_back(name);
  }
  for (const Warning& warning : inspection.warnings) {
    if (std::ranges::count(sum_.warnings, warning.key, &Warning::key) == 0)
      sum_.warnings.push_back({warning.key, target.Describe() + ": " + warning.text});
  }
  for (BlockGroup& group : inspection.groups) AddGroup(std::move(group));
}

Inspection InspectionSum::Finish() {
  for (BlockGroup& group : sum_.groups) {
    std::ranges::stable_sort(group.holdings, std::greater{}, &Holding::bytes);
    std::ranges::stable_sort(group.processes, std::greater{}, &std::pair<size_t, double>::second);
  }
  std::ranges::stable_sort(sum_.groups, std::greater{}, &BlockGroup::bytes);
  return std::move(sum_);
}

}  // namespace seep
