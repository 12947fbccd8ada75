#include "report/verdict/headroom.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/ledger/ledger_builder.h"
#include "report/model/units.h"
#include "report/verdict/floor.h"

namespace seep {
namespace {

constexpr double kNearlyFull = 0.8;

// Returns the resident memory without mapped files. The kernel drops the pages of files before it
// kills.
double Unreclaimable(const Breakdown& breakdown) {
  return static_cast<double>(breakdown.resident - breakdown.parts[Breakdown::kMappedFiles]);
}

std::optional<double> MeasuredRate(const Ledger& ledger, double since) {
  std::vector<double> times;
  std::vector<double> bytes;
  for (const Breakdown& breakdown : ledger.history) {
    if (breakdown.seconds < since) continue;
    times.push_back(breakdown.seconds);
    bytes.push_back(Unreclaimable(breakdown));
  }
  return times.size() < 3 ? std::nullopt : std::optional(Slope(times, bytes));
}

// Returns how fast the charged memory grows, from the rates of the findings. Those leave out caches
// that fill and a Java heap that warms up. Memory that is never touched is not charged, so the rate
// of resident memory caps them.
double GrowthRate(const Verdict& verdict) {
  double of_blocks = 0;
  double of_others = 0;
  double since = verdict.seconds / 2;
  for (const auto* findings : verdict.Shown()) {
    for (const Finding& finding : *findings) {
      const Cause cause = finding.explanation.cause;
      const bool goes_on = finding.decision != Decision::kHarmless || cause == Cause::kRetained;
      // -Xmx bounds what is in the Java heap.
      if (!goes_on || finding.site.kind == Kind::kJavaObject || cause == Cause::kJavaHeap) continue;
      const double bytes = finding.held.value;
      const double share = finding.usage && bytes > 0 ? finding.usage->held() / bytes : 1;
      (IsMadeOfBlocks(finding.site.kind) ? of_blocks : of_others) +=
          finding.bytes_per_second * std::min(share, 1.0);
      since = std::max(since, finding.since_seconds);
    }
  }
  const std::optional<double> measured = MeasuredRate(verdict.memory, since);
  if (measured && verdict.memory.swapped == 0 && *measured < of_blocks / 2) {
    of_blocks = *measured >= of_blocks / 20 ? *measured : 0;
  }
  return of_blocks + of_others;
}

Headroom Forecast(double limit, double used, double rate) {
  Headroom headroom{limit, used};
  if (rate > 0) headroom.seconds_left = std::max(0.0, limit - used) / rate;
  return headroom;
}

}  // namespace

void ForecastLimits(const AttributedProfile& attributed, Verdict& verdict) {
  Ledger& ledger = verdict.memory;
  const Census& census = LastCensus(attributed, ledger);
  if (census.memory_limit > 0) {
    const double since_census = static_cast<double>(ledger.last().resident) - census.resident;
    const double used =
        std::max(census.charged_to_limit + since_census, Unreclaimable(ledger.last()));
    ledger.limit_throttles = census.limit_throttles;
    ledger.memory_limit = Forecast(census.memory_limit, used, GrowthRate(verdict));
  }
  if (census.max_areas == 0) return;
  double rate = 0;
  for (const Finding& suspect : verdict.suspects) rate = std::max(rate, suspect.areas_per_second);
  ledger.mapping_limit = Forecast(census.max_areas, census.areas, rate);
  if (rate == 0 && census.areas > kNearlyFull * census.max_areas) {
    verdict.warnings.push_back(
        {"many_mappings",
         fmt::format("The process has {}, and mmap fails at {} (vm.max_map_count).",
                     FormatCount(census.areas, "mapping"), FormatCount(census.max_areas))});
  }
}

}  // namespace seep
