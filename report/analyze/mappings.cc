#include "report/analyze/mappings.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>

#include "report/analyze/findings.h"
#include "report/analyze/sites.h"
#include "report/model/units.h"

namespace seep {
namespace {

// So many mappings weigh as much as the smallest leak.
constexpr double kFewestAreas = 128;
// Pools start a few threads as they go, and each has megabytes of stack.
constexpr double kFewestThreads = 4;
constexpr double kFewestLeakedThreads = 10;
constexpr size_t kMostFiles = 16;

double BytesPerArea(const Subject& subject) {
  return subject.curves.timeline().smallest_leak / kFewestAreas;
}

// For each census the number of mappings, scaled so that it is judged like bytes.
std::vector<double> ScaledAreas(const Subject& subject, const Members& members) {
  std::vector<double> values;
  for (const Usage& usage : subject.SumUsage(members))
    values.push_back(usage.areas * BytesPerArea(subject));
  return values;
}

std::vector<MappedFile> FilesAt(const Subject& subject, const Members& members, size_t census) {
  std::map<std::pair<std::string, bool>, Usage> by_name;
  for (const uint32_t index : members) {
    for (const Series::Backing& backing : subject.series[index]->backings) {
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
  if (ended >= finding.site.amount.blocks / 2) {
    finding.remedy =
        "A thread keeps its stack after it ends, until it is joined: call pthread_join or "
        "pthread_detach.";
  }
  if (ended > 0) {
    finding.notes.push_back(
        fmt::format("{} ended without being joined.", FormatCount(ended, "thread")));
  }
}

// Returns whether their number keeps growing.
bool WeighAreas(const Subject& subject, const Census& census, Finding& finding) {
  const Trend trend = Classify(subject.curves.timeline(),
                               subject.curves.FromCensuses(ScaledAreas(subject, finding.series)));
  if (!trend.grows()) return false;
  // Others may grow with them, such as the guard page of each stack.
  std::vector<double> all;
  all.reserve(subject.profile.censuses.size());
  for (const Census& each : subject.profile.censuses)
    all.push_back(each.areas * BytesPerArea(subject));
  const Trend whole = Classify(subject.curves.timeline(), subject.curves.FromCensuses(all));
  finding.areas_per_second =
      std::max(trend.bytes_per_second, whole.grows() ? whole.bytes_per_second : 0) /
      BytesPerArea(subject);
  if (census.max_areas > 0 && finding.areas_per_second > 0) {
    finding.notes.push_back(fmt::format(
        "The process has {}, and vm.max_map_count allows {}: at this rate that is reached in {}.",
        FormatCount(census.areas, "mapping"), FormatCount(census.max_areas),
        FormatDuration(std::max(0.0, census.max_areas - census.areas) / finding.areas_per_second)));
  }
  return true;
}

}  // namespace

std::vector<Finding> FindGrowthInNumber(const Subject& subject, const Members& members) {
  if (subject.profile.censuses.empty()) return {};
  const Series none;
  std::deque<Series> counted;
  std::vector<const Series*> series(subject.series.size(), &none);
  for (const uint32_t index : members) {
    series[index] = &counted.emplace_back(
        Series{.points = PointsFromCensuses(subject.profile, ScaledAreas(subject, {index}))});
  }
  const Curves curves = subject.curves.Over(series);
  std::vector<Finding> findings;
  for (const Group& group : SearchSites(subject, curves, members).leaks) {
    const Curve curve = curves.Sum(group.members);
    Trend trend = Classify(curves.timeline(), curve);
    trend.shape = Shape::kGrowing;
    Finding& finding = findings.emplace_back(DescribeCourse(curves.timeline(), curve, trend));
    finding.series = group.members;
    finding.bytes_per_second = 0;
    // Its name comes from the stack with the most mappings, but all sizes shown are bytes.
    finding.site = DescribeSite(
        subject, group, [&](uint32_t index) { return series[index]->At(finding.last_tick).live; });
    finding.site.lines.clear();
    finding.site.threads.clear();
    WeighRanges(subject, curve, trend, finding);
    finding.site.amount = {finding.usage->accessible, finding.usage->areas};
  }
  return findings;
}

void WeighRanges(const Subject& subject, const Curve& curve, const Trend& trend, Finding& finding) {
  const Timeline& timeline = subject.curves.timeline();
  const Kind kind = finding.site.kind;
  if (kind == Kind::kThread && Rises(finding.shape)) {
    const double gained = curve.live.back().blocks - curve.live[trend.onset].blocks;
    if (gained < kFewestLeakedThreads) finding.shape = Shape::kUneven;
    if (gained < kFewestThreads) finding.shape = Shape::kStepped;
  }
  const std::optional<size_t> census = subject.CensusAt(finding.last_tick);
  if (!census) return;
  const std::vector<Usage> usage = subject.SumUsage(finding.series);
  finding.usage = usage[*census];
  if (!Rises(finding.shape) || kind == Kind::kMetaspace) return;

  finding.calls = curve.allocated.back().blocks;
  finding.files = FilesAt(subject, finding.series, *census);
  NoteFiles(finding);
  if (kind == Kind::kThread) NoteThreads(finding);
  const bool grows_in_number = WeighAreas(subject, subject.profile.censuses[*census], finding);
  const Usage& before = usage[std::min(*census, *subject.CensusAt(timeline.ticks[trend.onset]))];
  const bool was_measured = finding.usage->accessible - before.accessible >= trend.growth / 2;
  if (kind == Kind::kMapping && !grows_in_number && was_measured &&
      finding.usage->held() - before.held() < timeline.smallest_leak / 2) {
    finding.shape = Shape::kAddressSpace;
  }
}

}  // namespace seep
