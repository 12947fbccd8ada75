#include "report/verdict/mapping_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "report/model/units.h"
#include "report/verdict/findings.h"
#include "report/verdict/parameters.h"
#include "report/verdict/site_search.h"

namespace seep {
namespace {

constexpr size_t kMostFiles = 16;

double BytesPerArea(const AttributedProfile& attributed) {
  return attributed.curves.timeline().smallest_leak / kFewestMappings;
}

// Returns the number of mappings at each census, scaled so that the estimators can treat it like
// bytes.
std::vector<double> ScaledAreas(const AttributedProfile& attributed, const SeriesIds& members) {
  std::vector<double> values;
  for (const Usage& usage : attributed.SumUsage(members))
    values.push_back(usage.areas * BytesPerArea(attributed));
  return values;
}

std::vector<MappedFile> FilesAt(const AttributedProfile& attributed, const SeriesIds& members,
                                size_t census) {
  std::map<std::pair<std::string, bool>, Usage> by_name;
  for (const uint32_t index : members) {
    for (const Series::Backing& backing : attributed.series[index]->backings) {
      if (!backing.file.empty())
        by_name[{backing.file, backing.is_deleted}].Add(backing.At(census));
    }
  }
  std::vector<MappedFile> files;
  for (const auto& [key, usage] : by_name) {
    const double bytes = usage.accessible + usage.reserved;
    if (bytes > 0) files.push_back({key.first, key.second, bytes});
  }
  std::ranges::stable_sort(files, std::greater{}, &MappedFile::bytes);
  return files;
}

void NoteFiles(Finding& finding) {
  double deleted = 0;
  for (const MappedFile& file : finding.files) {
    if (file.is_deleted && !file.path.starts_with("/memfd:")) deleted += file.bytes;
  }
  if (deleted > 0) {
    finding.notes.emplace_back(
        "A deleted file keeps its space on disk for as long as it is mapped.");
  }
  finding.file_count = finding.files.size();
  finding.files.resize(std::min(finding.files.size(), kMostFiles));
}

void NoteThreads(Finding& finding) {
  const double ended = finding.usage->unjoined;
  if (ended >= finding.held.count / 2) {
    finding.remedy =
        "A thread keeps its stack after it ends, until it is joined: call pthread_join or "
        "pthread_detach.";
  }
  if (ended > 0) {
    finding.notes.push_back(
        fmt::format("{} ended without being joined.", FormatCount(ended, "thread")));
  }
}

void NoteAreas(const AttributedProfile& attributed, const Census& census, Finding& finding) {
  const auto rate = [&](const std::vector<double>& areas) {
    const Growth growth =
        EstimateGrowth(attributed.curves.timeline(), attributed.curves.FromCensuses(areas));
    if (growth.trend == Trend::kRising) return growth.bytes_per_second / BytesPerArea(attributed);
    // Few censuses show no trend, but the calls that made the mappings do.
    const std::vector<Census>& censuses = attributed.profile.censuses;
    const double gained = (areas[&census - censuses.data()] - areas[0]) / BytesPerArea(attributed);
    return finding.trend == Trend::kRising && censuses.size() < kWindows / 2 &&
                   gained >= kFewestMappings
               ? gained / (census.seconds - censuses[0].seconds)
               : 0;
  };
  const double own = rate(ScaledAreas(attributed, finding.series));
  if (own == 0) return;
  // Other mappings may grow in number with the site's, such as the guard page of each stack.
  std::vector<double> all;
  all.reserve(attributed.profile.censuses.size());
  for (const Census& each : attributed.profile.censuses)
    all.push_back(each.areas * BytesPerArea(attributed));
  finding.areas_per_second = std::max(own, rate(all));
  if (census.max_areas == 0) return;
  finding.notes.push_back(fmt::format(
      "The process has {}, and vm.max_map_count allows {}: at this rate that is reached in {}.",
      FormatCount(census.areas, "mapping"), FormatCount(census.max_areas),
      FormatDuration(std::max(0.0, census.max_areas - census.areas) / finding.areas_per_second)));
}

}  // namespace

std::vector<Finding> FindGrowthInNumber(const AttributedProfile& attributed,
                                        const SeriesIds& members) {
  if (attributed.profile.censuses.empty()) return {};
  const Series none;
  std::deque<Series> counted;
  std::vector<const Series*> series(attributed.series.size(), &none);
  for (const uint32_t index : members) {
    series[index] = &counted.emplace_back(
        Series{.points = PointsFromCensuses(attributed.profile, ScaledAreas(attributed, {index}))});
  }
  const Curves curves = attributed.curves.Over(series);
  const Assessor assess = [&](const SeriesIds& group) {
    Assessment assessment{curves.Sum(group)};
    assessment.growth = EstimateGrowth(curves.timeline(), assessment.curve);
    return assessment;
  };
  std::vector<Finding> findings;
  for (const Group& group : SearchSites(attributed, curves, assess, members).suspects) {
    const Assessment assessment = assess(group.members);
    Finding& finding = findings.emplace_back(
        DescribeGrowth(curves.timeline(), assessment.curve, assessment.growth));
    finding.series = group.members;
    finding.bytes_per_second = 0;
    // The site's name comes from the stack with the most mappings, but all sizes that are shown are
    // bytes.
    finding.site = DescribeSite(attributed, group, [&](uint32_t index) {
      return series[index]->At(finding.last_tick).live;
    });
    finding.site.lines.clear();
    finding.site.threads.clear();
    DescribeRanges(attributed, assessment, finding);
    finding.site.amount = finding.held = {finding.usage->accessible, finding.usage->areas};
    for (const uint32_t index : group.members)
      finding.amounts.push_back(attributed.series[index]->At(finding.last_tick).live);
  }
  return findings;
}

void DescribeRanges(const AttributedProfile& attributed, const Assessment& assessment,
                    Finding& finding) {
  const std::optional<size_t> census = attributed.CensusAt(finding.last_tick);
  if (!census) return;
  finding.usage = attributed.SumUsage(finding.series)[*census];
  if (!Grows(finding.trend) || finding.site.kind == Kind::kMetaspace) return;
  finding.calls = assessment.curve.allocated.back().count;
  finding.files = FilesAt(attributed, finding.series, *census);
  NoteFiles(finding);
  if (finding.site.kind == Kind::kThread) NoteThreads(finding);
  NoteAreas(attributed, attributed.profile.censuses[*census], finding);
}

Explanation ExplainByCeiling(const Census& census, double used, double size) {
  const double room = census.memory_limit > 0     ? census.memory_limit - census.charged_to_limit
                      : census.machine_memory > 0 ? census.machine_memory - census.resident
                                                  : HUGE_VAL;
  const std::string fill = fmt::format("{} of a fixed {} is in use ({})", FormatBytes(used),
                                       FormatBytes(size), FormatShare(std::min(1.0, used / size)));
  if (size - used > room)
    return {Cause::kNone, false, fill + ", but memory runs out before it is full."};
  return {Cause::kCeiling, true, fill + ". It cannot grow beyond that."};
}

Explanation ExplainRanges(const AttributedProfile& attributed, const Growth& growth,
                          const Finding& finding) {
  const Kind kind = finding.site.kind;
  if (!finding.usage || (kind != Kind::kMapping && kind != Kind::kFile) ||
      finding.areas_per_second > 0)
    return {};
  const Timeline& timeline = attributed.curves.timeline();
  const size_t census = *attributed.CensusAt(finding.last_tick);
  const size_t onset =
      Grows(growth.trend) ? growth.onset : Midway(timeline.seconds, 0, timeline.shutdown);
  const Usage before = attributed.SumUsage(
      finding.series)[std::min(census, *attributed.CensusAt(timeline.ticks[onset]))];
  const double mapped = finding.usage->accessible - before.accessible;
  const double touched = finding.usage->held() - before.held();
  const uint32_t since = timeline.ticks[std::max(
      onset, timeline.MomentAt(kStartUpShare * timeline.seconds[timeline.shutdown]))];
  const auto is_fixed = [&](uint32_t index) {
    const Series& calls = attributed.profile.series[index];
    const Series::Point last = calls.At(finding.last_tick);
    // Mappings that only come and go beside it do not lift its ceiling.
    return last.allocated.value == calls.At(since).allocated.value ||
           last.live.value < kNegligibleShare * finding.held.value;
  };
  const auto fills = [&](uint32_t index) { return attributed.IsMeasuredByPages(index); };
  if (std::ranges::any_of(finding.series, fills) && std::ranges::all_of(finding.series, is_fixed) &&
      finding.usage->accessible > 0) {
    Explanation ceiling = ExplainByCeiling(attributed.profile.censuses[census],
                                           finding.usage->held(), finding.usage->accessible);
    // After an attach, a new mapping may be only the latest chunk of a pool.
    ceiling.is_certain &= !timeline.began_late || !Grows(growth.trend);
    return ceiling;
  }
  const bool was_measured = mapped >= (growth.bytes - growth.recent_bytes) / 2;
  if (Grows(growth.trend) && kind == Kind::kMapping && was_measured && mapped > 0 &&
      touched < timeline.smallest_leak / 2)
    return {Cause::kAddressSpace, true};
  return {};
}

}  // namespace seep
