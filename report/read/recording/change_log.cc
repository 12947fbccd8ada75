#include "report/read/recording/change_log.h"

#include "interpose/format/records.h"
#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"

namespace seep {
namespace {

constexpr size_t kWidth = 1 + format::kChangeValues;

Amount AmountAt(const std::array<uint64_t, kWidth>& row, size_t first) {
  const auto value = [&](size_t index) { return static_cast<double>(row[1 + first + index]); };
  return {value(0), value(1) / format::kBlockScale, value(2) * value(2)};
}

}  // namespace

void ChangeLog::Add(uint32_t tick, protozero::data_view packed, size_t series_count) {
  counts_.resize(series_count);
  ForEachRow<kWidth>(packed, [this](const auto& row) {
    ++Element(counts_, row[0], "series");
    kChangeLimit.Check(++total_);
  });
  ticks_.emplace_back(tick, packed.to_string());
}

void ChangeLog::CopyInto(std::vector<Series>& series) const {
  std::vector<Series::Point*> next(counts_.size());
  for (size_t index = 0; index < counts_.size(); ++index) {
    series[index].points.resize(counts_[index]);
    next[index] = series[index].points.data();
  }
  for (const auto& entry : ticks_) {
    ForEachRow<kWidth>(entry.second, [&](const auto& row) {
      *next[row[0]]++ = {entry.first, AmountAt(row, format::kLiveAmount),
                         AmountAt(row, format::kTotalAmount)};
    });
  }
}

}  // namespace seep
