#include "report/analyze/strata.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "interpose/format/ages.h"

namespace seep {
namespace {

constexpr size_t kLayerCount = 8;
// Ages end early if their table was full.
constexpr double kLeastCoveredShare = 0.75;

class StrataBuilder {
 public:
  // Takes the indices of the first and the last age record that are shown.
  StrataBuilder(const AttributedProfile& attributed, size_t first, size_t last)
      : attributed_(attributed),
        records_(std::span(attributed.profile.age_records).first(last + 1)),
        first_(first) {
    for (const AgeRecord& record : records_.subspan(first))
      strata_.seconds.push_back(record.seconds);
    AssignCohorts();
  }

  Strata Run(const SeriesIds& members) {
    // This has what no finished cohort holds, for each time.
    std::vector<double> newest(strata_.seconds.size());
    for (const uint32_t index : members) {
      const Series& series = attributed_.profile.series[index];
      AddLive(series, series.is_inherited ? strata_.layers[0].bytes : newest);
      if (!series.is_inherited) AddCohorts(series);
    }
    for (Strata::Layer& layer : strata_.layers) Accumulate(layer.bytes);
    Accumulate(newest);
    Accumulate(finished_);
    for (size_t at = 0; at < newest.size(); ++at) {
      const uint32_t open = format::CohortScale::BucketOf(records_[first_ + at].steps);
      strata_.layers[layer_of_[open]].bytes[at] += std::max(0.0, newest[at] - finished_[at]);
    }
    return std::move(strata_);
  }

 private:
  static void Accumulate(std::vector<double>& changes) {
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
  }

  // A layer is a run of whole cohorts, so the layers' spans are only about equal.
  void AssignCohorts() {
    const double end = records_.back().seconds;
    const double origin = end - records_.back().steps * format::kAgeStepSeconds;
    finished_.resize(strata_.seconds.size());
    strata_.layers.push_back({std::min(origin, 0.0), end, finished_});
    for (uint32_t cohort = 0; cohort < format::kCohortCount; ++cohort) {
      const double start = origin + static_cast<double>(format::CohortScale::StartOf(cohort)) *
                                        format::kAgeStepSeconds;
      const double due = end * static_cast<double>(strata_.layers.size()) / kLayerCount;
      if (start >= due && start < end) {
        strata_.layers.back().to_seconds = start;
        strata_.layers.push_back({start, end, finished_});
      }
      layer_of_[cohort] = strata_.layers.size() - 1;
    }
  }

  // These two add changes, each at the first time that has it.
  void AddLive(const Series& series, std::vector<double>& changes) const {
    for (double before = 0; const Series::Point& point : series.points) {
      const double seconds = attributed_.profile.ticks[point.tick].seconds;
      const auto time = std::ranges::lower_bound(strata_.seconds, seconds - 1e-6);
      if (time == strata_.seconds.end()) break;
      changes[time - strata_.seconds.begin()] += point.live.value - before;
      before = point.live.value;
    }
  }

  void AddCohorts(const Series& series) {
    std::array<double, format::kCohortCount> held{};
    for (const auto& [record, slot, bytes, blocks] : series.ages) {
      if (!format::IsCohortSlot(slot) || record >= records_.size()) continue;
      const size_t at = std::max<size_t>(record, first_) - first_;
      const double change = bytes - std::exchange(held[slot / 2], bytes);
      strata_.layers[layer_of_[slot / 2]].bytes[at] += change;
      finished_[at] += change;
    }
  }

  const AttributedProfile& attributed_;
  std::span<const AgeRecord> records_;
  size_t first_;
  std::array<size_t, format::kCohortCount> layer_of_{};
  std::vector<double> finished_;  // the bytes of all finished cohorts, for each time
  Strata strata_;
};

}  // namespace

Strata BuildStrata(const AttributedProfile& attributed, const Finding& finding) {
  const Profile& profile = attributed.profile;
  const auto has_ages = [&](uint32_t index) { return !profile.series[index].ages.empty(); };
  const auto is_by_pages = [&](uint32_t index) { return attributed.IsMeasuredByPages(index); };
  if (std::ranges::none_of(finding.series, has_ages) ||
      std::ranges::any_of(finding.series, is_by_pages))
    return {};
  const std::vector<AgeRecord>& records = profile.age_records;
  const double end = profile.ticks[finding.last_tick].seconds;
  const auto first = std::ranges::lower_bound(records, 0.0, {}, &AgeRecord::seconds);
  const auto after = std::ranges::upper_bound(records, end, {}, &AgeRecord::seconds);
  if (after - first < 2 || after[-1].seconds < kLeastCoveredShare * end) return {};
  return StrataBuilder(attributed, first - records.begin(), after - records.begin() - 1)
      .Run(finding.series);
}

}  // namespace seep
