#include "report/save/inspection_encoder.h"

#include <cmath>
#include <protozero/pbf_builder.hpp>

#include "interpose/format/records.h"
#include "report/read/recording/chunk_file.h"

namespace seep {
namespace {

using protozero::pbf_builder;

uint64_t Rounded(double value) { return std::llround(value); }

void AddHolding(const Holding& source, pbf_builder<format::GroupField>& group) {
  using enum format::HoldingField;
  pbf_builder<format::HoldingField> holding(group, format::GroupField::kHolding);
  holding.add_uint64(kRoot, static_cast<uint64_t>(source.holder.root));
  for (const std::string& step : source.holder.path) holding.add_string(kStep, step);
  holding.add_uint64(kBytes, Rounded(source.bytes));
  holding.add_uint64(kBlocks, Rounded(source.blocks));
  holding.add_uint64(kCount, Rounded(source.count));
  holding.add_packed_uint32(kSampledSeries, source.sampled_series.begin(),
                            source.sampled_series.end());
}

void AddGroup(const BlockGroup& source, pbf_builder<format::InspectionField>& inspection) {
  using enum format::GroupField;
  pbf_builder<format::GroupField> group(inspection, format::InspectionField::kGroup);
  group.add_uint64(kForm, static_cast<uint64_t>(source.form));
  group.add_string(kName, source.name);
  group.add_uint64(kSmallest, Rounded(source.smallest));
  group.add_uint64(kLargest, Rounded(source.largest));
  group.add_uint64(kResident, Rounded(source.resident));
  for (const Holding& holding : source.holdings) AddHolding(holding, group);
  for (const std::string& example : source.examples) group.add_bytes(kExample, example);
  std::vector<uint64_t> rows;
  for (const auto& [index, bytes] : source.processes)
    rows.insert(rows.end(), {index, Rounded(bytes)});
  group.add_packed_uint64(kProcesses, rows.begin(), rows.end());
}

void AddMember(const Inspection::Member& source, pbf_builder<format::InspectionField>& inspection) {
  using enum format::InspectedField;
  pbf_builder<format::InspectedField> member(inspection, format::InspectionField::kProcess);
  member.add_uint64(kPid, source.pid);
  member.add_string(kName, source.name);
  member.add_uint64(kResident, Rounded(source.resident));
  member.add_uint64(kOwn, Rounded(source.own));
  member.add_uint64(kInUse, Rounded(source.in_use));
}

}  // namespace

std::string EncodeInspectionFields(const Inspection& source) {
  using enum format::InspectionField;
  std::string fields;
  pbf_builder<format::InspectionField> inspection(fields);
  inspection.add_uint64(kIsOfCore, source.is_of_core ? 1 : 0);
  inspection.add_uint64(kUnixMicros, Rounded(source.unix_seconds * 1e6));
  inspection.add_uint64(kDurationMicros, Rounded(source.duration * 1e6));
  inspection.add_uint64(kSwapped, Rounded(source.swapped));
  inspection.add_uint64(kInUse, Rounded(source.in_use));
  inspection.add_uint64(kUnread, Rounded(source.unread));
  inspection.add_string(kRuntime, source.runtime);
  for (const std::string& name : source.allocators) inspection.add_string(kAllocator, name);
  std::vector<uint64_t> rows;
  for (uint64_t part = 0; part < Breakdown::kPartCount; ++part)
    rows.insert(rows.end(), {part, static_cast<uint64_t>(source.memory.parts[part])});
  inspection.add_packed_uint64(kParts, rows.begin(), rows.end());
  rows.clear();
  for (const auto& [size, in_use, free] : source.size_classes)
    rows.insert(rows.end(), {Rounded(size), Rounded(in_use), Rounded(free)});
  inspection.add_packed_uint64(kSizeClasses, rows.begin(), rows.end());
  for (const auto& [category, bytes] : source.tracked) {
    inspection.add_string(kTrackedCategory, category);
    inspection.add_uint64(kTrackedBytes, Rounded(bytes));
  }
  for (const Warning& warning : source.warnings)
    inspection.add_string(kWarning, warning.key + ":" + warning.text);
  for (const Inspection::Member& member : source.processes) AddMember(member, inspection);
  for (const BlockGroup& group : source.groups) AddGroup(group, inspection);
  return fields;
}

std::string EncodeInspection(const Inspection& inspection) {
  std::string payload;
  pbf_builder<format::Record> chunk(payload);
  chunk.add_message(format::Record::kInspection, EncodeInspectionFields(inspection));
  return EncodeChunk(payload);
}

}  // namespace seep
