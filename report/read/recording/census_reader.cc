#include "report/read/recording/census_reader.h"

#include <algorithm>
#include <cmath>

#include "interpose/format/records.h"
#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"

namespace seep {
namespace {

using protozero::data_view;

static_assert(format::kPartCount == Census::kHolderCount);

// Sizes are capped at more than any address space, so that sums cannot overflow whatever the file
// says.
constexpr uint64_t kMostBytes = uint64_t{1} << 57;

double Size(uint64_t number) { return static_cast<double>(std::min(number, kMostBytes)); }

Census::Holder HolderOf(uint64_t part) {
  return static_cast<Census::Holder>(std::min<uint64_t>(part, Census::kUnknown));
}

Census::Range ReadRange(data_view bytes) {
  using enum format::RangeField;
  Census::Range range{Census::kAllocator};
  ForEachField<format::RangeField>(bytes, [&](auto tag, const Field& field) {
    if (tag == kPart) range.holder = HolderOf(field.number);
    if (tag == kStart) range.start = field.number;
    if (tag == kEnd) range.end = field.number;
    if (tag == kResident) range.resident = Size(field.number);
    if (tag == kName) range.name = field.text();
  });
  return range;
}

Sharing::Pages ReadPages(data_view packed) {
  constexpr size_t kMostMarks = 4096;
  Sharing::Pages pages;
  size_t count = 0;
  ForEachRow<1>(packed, [&](const auto& row) {
    if (++count > kMostMarks) throw Malformed{"sample of pages"};
    if (count == 1) pages.bytes = Size(row[0]);
    if (count == 2) pages.level = static_cast<uint32_t>(row[0]);
    if (count > 2) pages.marks.push_back(static_cast<uint32_t>(row[0]));
  });
  return pages;
}

}  // namespace

void CensusReader::ReadUsage(data_view packed) {
  using enum format::UsageValue;

  ForEachRow<kUsageValues>(packed, [&](const auto& row) {
    std::vector<Series::Backing>& backings =
        Element(profile_.series, row[kUsageSeries], "series").backings;
    const auto [entry, added] =
        backings_.try_emplace({row[kUsageSeries], row[kUsageFile]}, backings.size());
    if (added) {
      std::string file = row[kUsageFile] == 0 ? "" : Element(texts_, row[kUsageFile] - 1, "file");
      kStackLimit.Check(backings_.size());
      kNameBytesLimit.Check(name_bytes_ += file.size());
      const bool is_deleted = file.ends_with(kDeletedSuffix);
      if (is_deleted) file.resize(file.size() - kDeletedSuffix.size());
      backings.push_back({std::move(file), is_deleted});
    }
    kChangeLimit.Check(++rows_);
    backings[entry->second].points.emplace_back(
        profile_.censuses.size(),
        Usage{Size(row[kUsageAccessible]), Size(row[kUsageReserved]), Size(row[kUsageResident]),
              Size(row[kUsageDroppable]), Size(row[kUsageSwapped]), Size(row[kUsageAreas]),
              Size(row[kUsageUnjoined])});
  });
}

void CensusReader::ReadSharing(data_view bytes) {
  using enum format::SharingField;
  Sharing& sharing = profile_.sharing ? *profile_.sharing : profile_.sharing.emplace();
  // The census that follows has its time.
  auto& inherited = sharing.inherited.emplace_back(Sharing::Bytes{HUGE_VAL}).by_holder;
  kRecordLimit.Check(sharing.inherited.size());
  ForEachField<format::SharingField>(bytes, [&](auto tag, const Field& field) {
    if (tag == kFilePages) sharing.files = ReadPages(field.bytes);
    if (tag == kSharedMemoryPages) sharing.shared_memory = ReadPages(field.bytes);
    if (tag != kInherited) return;
    ForEachRow<2>(field.bytes,
                  [&](const auto& row) { inherited[HolderOf(row[0])] = Size(row[1]); });
  });
}

// A process goes by the title that it has kept the longest, and not by one such as "shutting down".
void CensusReader::NoteTitle(std::string title, double seconds) {
  if (title != title_) title_since_ = seconds;
  title_ = std::move(title);
  if (seconds - title_since_ < longest_title_seconds_) return;
  longest_title_seconds_ = seconds - title_since_;
  profile_.process.title = title_;
}

void CensusReader::Read(data_view bytes) {
  using enum format::CensusField;
  Census census;
  std::string title;
  ForEachField<format::CensusField>(bytes, [&](auto tag, const Field& field) {
    const double size = Size(field.number);
    if (tag == kMicros) census.seconds = field.seconds();
    if (tag == kResident) census.resident = size;
    if (tag == kUsage) ReadUsage(field.bytes);
    if (tag == kUnhookedRange) kChangeLimit.Check(++rows_);
    if (tag == kUnhookedRange) census.unhooked_ranges.push_back(ReadRange(field.bytes));
    if (tag == kSwapped) census.swapped = size;
    if (tag == kHugetlb) census.hugetlb = size;
    if (tag == kTransparentHuge && size > 0) census.transparent_huge = size - 1;
    if (tag == kAreas) census.areas = size;
    if (tag == kMaxAreas) census.max_areas = size;
    if (tag == kMemoryLimit) census.memory_limit = size;
    if (tag == kLimitThrottles) census.limit_throttles = size != 0;
    if (tag == kMachineMemory) census.machine_memory = size;
    if (tag == kChargedToLimit) census.charged_to_limit = size;
    if (tag == kChargedAnonymous) census.charged_anonymous = size;
    if (tag == kChargedShared) census.charged_shared = size;
    if (tag == kChargedSockets) census.charged_sockets = size;
    if (tag == kChunkSeries) {
      ForEachRow<1>(field.bytes, [&](const auto& row) {
        Element(profile_.series, row[0], "series").holds_pooled_blocks = true;
      });
    }
    if (tag == kHeapSampled) census.heap_sampled = size;
    if (tag == kHeapCounted) census.heap_counted = size;
    if (tag == kCountIsCarried) census.count_is_carried = size != 0;
    if (tag == kHeapSpare) census.heap_spare = size;
    if (tag == kHeapAbsent) census.heap_absent = size;
    if (tag == kFirstPool) census.first_pool = size;
    if (tag == kFirstCounted) census.first_counted = size;
    if (tag == kMayMissBlocks) census.may_miss_blocks = size != 0;
    if (tag == kTitle) title = field.text();
    if (tag != kParts) return;
    ForEachRow<3>(field.bytes, [&](const auto& row) {
      census.held[HolderOf(row[0])] = Size(row[1]);
      census.unhooked[HolderOf(row[0])] = Size(row[2]);
    });
  });
  if (profile_.sharing) {
    double& seconds = profile_.sharing->inherited.back().seconds;
    seconds = std::min(seconds, census.seconds);
  }
  if (!profile_.censuses.empty() && census.seconds < profile_.censuses.back().seconds) {
    throw Malformed{"time"};
  }
  if (!title.empty()) NoteTitle(std::move(title), census.seconds);
  profile_.censuses.push_back(std::move(census));
  kRecordLimit.Check(profile_.censuses.size());
}

}  // namespace seep
