#include "report/verdict/cgroup_growth.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "report/ledger/ledger_builder.h"
#include "report/model/units.h"
#include "report/verdict/growth.h"
#include "report/verdict/parameters.h"

namespace seep {
namespace {

constexpr auto kPlaces = std::to_array<std::string_view>({
    "in other processes",
    "in tmpfs and shared memory that this process does not hold (see df, and ipcs -m)",
    "in the buffers of sockets (see ss -m)",
    "in the kernel's own memory, such as dentries, pipes and page tables (see memory.stat)",
});

// Returns what the cgroup has in each of those places.
std::array<double, kPlaces.size()> BeyondProcess(const Census& census, double memory_files) {
  const double shared = census.held[Census::kSharedMemory];
  const double anonymous = census.resident - census.held[Census::kFiles] - shared;
  return {census.charged_anonymous - anonymous, census.charged_shared - shared - memory_files,
          census.charged_sockets,
          census.charged_to_limit - census.charged_anonymous - census.charged_shared -
              census.charged_sockets};
}

}  // namespace

void ExplainCgroupGrowth(const AttributedProfile& attributed, Verdict& verdict) {
  const Census& last = LastCensus(attributed, verdict.memory);
  if (last.memory_limit == 0 || last.charged_anonymous == 0) return;
  const Timeline& timeline = attributed.curves.timeline();
  const Curve files = attributed.curves.SumToEnd(attributed.Of({Kind::kMemoryFile}));
  const auto* first = &*std::ranges::find_if(attributed.profile.censuses, std::identity{},
                                             &Census::charged_anonymous);
  const double notable = std::max(kSmallestBurst, kNegligibleShare * last.memory_limit);
  std::vector<std::string> growing;
  for (size_t place = 0; place < kPlaces.size(); ++place) {
    std::vector<double> values;
    for (const Census* census = attributed.profile.censuses.data(); census <= &last; ++census) {
      const Census& known = *std::max(census, first);
      values.push_back(std::max(
          0.0, BeyondProcess(known, files.bytes(timeline.MomentAt(known.seconds)))[place]));
    }
    const Growth growth = EstimateGrowth(timeline, attributed.curves.FromCensuses(values));
    if (Grows(growth.trend) && growth.trend != Trend::kUneven && growth.bytes >= notable)
      growing.push_back(fmt::format("{} {}", FormatBytes(growth.bytes), kPlaces[place]));
  }
  if (growing.empty()) return;
  verdict.warnings.push_back(
      {"cgroup_growth", fmt::format("The cgroup's memory grew outside this process: {}.",
                                    fmt::join(growing, "; "))});
}

}  // namespace seep
