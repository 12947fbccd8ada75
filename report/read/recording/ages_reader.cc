#include "report/read/recording/ages_reader.h"

#include "interpose/format/ages.h"
#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"

namespace seep {

void ReadAges(protozero::data_view bytes, Profile& profile, size_t& rows) {
  using enum format::AgesField;
  const auto index = static_cast<uint32_t>(profile.age_records.size());
  const auto take_row = [&](const auto& row) {
    const uint64_t slot = row[format::kAgeSlot];
    const uint32_t slots =
        2 * (format::IsCohortSlot(slot) ? format::kCohortCount : format::kLifetimeClassCount);
    if (slot >= slots) throw Malformed{"age"};
    kChangeLimit.Check(++rows);
    Element(profile.series, row[format::kAgeSeries], "series")
        .ages.push_back({index, static_cast<uint32_t>(slot),
                         static_cast<double>(row[format::kAgeBytes]),
                         static_cast<double>(row[format::kAgeBlocks]) / format::kBlockScale});
  };
  AgeRecord record;
  ForEachField<format::AgesField>(bytes, [&](auto tag, const Field& field) {
    if (tag == kMicros) record.seconds = field.seconds();
    if (tag == kSteps) record.steps = static_cast<uint32_t>(field.number);
    if (tag == kChanges) ForEachRow<format::kAgeValues>(field.bytes, take_row);
  });
  if (index > 0 && record.seconds < profile.age_records.back().seconds) throw Malformed{"time"};
  profile.age_records.push_back(record);
  kRecordLimit.Check(profile.age_records.size());
}

}  // namespace seep
