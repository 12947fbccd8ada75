#include "report/read/recording/inspection_reader.h"

#include "interpose/format/records.h"
#include "report/read/limits.h"
#include "report/read/protobuf_fields.h"

namespace seep {
namespace {

constexpr Limit kInspectionLimit{1 << 21, "entries in its inspection"};

class InspectionDecoder {
 public:
  Inspection Read(protozero::data_view bytes) {
    using enum format::InspectionField;
    Inspection inspection;
    ForEachField<format::InspectionField>(bytes, [&](auto tag, const Field& field) {
      kInspectionLimit.Check(++entries_);
      if (tag == kIsOfCore) inspection.is_of_core = field.number != 0;
      if (tag == kUnixMicros) inspection.unix_seconds = field.seconds();
      if (tag == kDurationMicros) inspection.duration = field.seconds();
      if (tag == kSwapped) inspection.swapped = Size(field.number);
      if (tag == kAllocator) inspection.allocators.push_back(field.text());
      if (tag == kInUse) inspection.in_use = Size(field.number);
      if (tag == kUnread) inspection.unread = Size(field.number);
      if (tag == kProcess) inspection.processes.push_back(ReadMember(field.bytes));
      if (tag == kGroup) inspection.groups.push_back(ReadGroup(field.bytes, inspection));
      if (tag == kRuntime) inspection.runtime = field.text();
      if (tag == kTrackedCategory) inspection.tracked.push_back({field.text()});
      if (tag == kTrackedBytes && !inspection.tracked.empty())
        inspection.tracked.back().bytes = Size(field.number);
      if (tag == kWarning) inspection.warnings.push_back(ReadWarning(field.text()));
      if (tag == kParts) ReadParts(field.bytes, inspection.memory);
      if (tag != kSizeClasses) return;
      ForEachRow<3>(field.bytes, [&](const auto& row) {
        kInspectionLimit.Check(++entries_);
        inspection.size_classes.push_back({Size(row[0]), Size(row[1]), Size(row[2])});
      });
    });
    return inspection;
  }

 private:
  static double Size(uint64_t bytes) {
    if (bytes >> 57 != 0) throw Malformed{"size"};
    return static_cast<double>(bytes);
  }

  static Warning ReadWarning(const std::string& text) {
    const size_t colon = text.find(':');
    if (colon == std::string::npos) throw Malformed{"warning"};
    return {text.substr(0, colon), text.substr(colon + 1)};
  }

  static void ReadParts(protozero::data_view bytes, Breakdown& memory) {
    ForEachRow<2>(bytes, [&](const auto& row) {
      if (row[0] >= Breakdown::kPartCount) throw Malformed{"part"};
      const auto size = static_cast<int64_t>(Size(row[1]));
      memory.resident += size - std::exchange(memory.parts[row[0]], size);
    });
  }

  Holding ReadHolding(protozero::data_view bytes) {
    using enum format::HoldingField;
    constexpr size_t kLongestPath = 64;
    Holding holding{{Holder::Root::kLost}};
    ForEachField<format::HoldingField>(bytes, [&](auto tag, const Field& field) {
      kInspectionLimit.Check(++entries_);
      if (tag == kRoot) {
        holding.holder.root = static_cast<Holder::Root>(
            std::min(field.number, static_cast<uint64_t>(Holder::Root::kUnknown)));
      }
      if (tag == kStep) holding.holder.path.push_back(field.text());
      if (tag == kBytes) holding.bytes = Size(field.number);
      if (tag == kBlocks) holding.blocks = Size(field.number);
      if (tag == kCount) holding.count = Size(field.number);
      if (tag != kSampledSeries) return;
      ForEachRow<1>(field.bytes, [&](const auto& row) {
        kInspectionLimit.Check(++entries_);
        holding.sampled_series.push_back(static_cast<uint32_t>(row[0]));
      });
    });
    const Holder& holder = holding.holder;
    if (holder.path.size() > kLongestPath ||
        (holder.path.empty() && holder.root != Holder::Root::kLost)) {
      throw Malformed{"holder"};
    }
    return holding;
  }

  static Inspection::Member ReadMember(protozero::data_view bytes) {
    using enum format::InspectedField;
    Inspection::Member member;
    ForEachField<format::InspectedField>(bytes, [&](auto tag, const Field& field) {
      if (tag == kPid) member.pid = static_cast<int>(field.number);
      if (tag == kName) member.name = field.text();
      if (tag == kResident) member.resident = Size(field.number);
      if (tag == kOwn) member.own = Size(field.number);
      if (tag == kInUse) member.in_use = Size(field.number);
    });
    return member;
  }

  BlockGroup ReadGroup(protozero::data_view bytes, Inspection& inspection) {
    using enum format::GroupField;
    constexpr size_t kLongestName = 4096;
    BlockGroup group;
    ForEachField<format::GroupField>(bytes, [&](auto tag, const Field& field) {
      kInspectionLimit.Check(++entries_);
      if (tag == kForm && field.number > static_cast<uint64_t>(BlockGroup::Form::kClassLoaders))
        throw Malformed{"group"};
      if (tag == kForm) group.form = static_cast<BlockGroup::Form>(field.number);
      if (tag == kName) group.name = field.text();
      if (tag == kSmallest) group.smallest = Size(field.number);
      if (tag == kLargest) group.largest = Size(field.number);
      if (tag == kResident) group.resident = Size(field.number);
      if (tag == kHolding) group.holdings.push_back(ReadHolding(field.bytes));
      if (tag == kExample) group.examples.push_back(field.text());
      if (tag != kProcesses) return;
      ForEachRow<2>(field.bytes, [&](const auto& row) {
        kInspectionLimit.Check(++entries_);
        Element(inspection.processes, row[0], "process");
        group.processes.emplace_back(row[0], Size(row[1]));
      });
    });
    if (group.holdings.empty() || group.name.size() > kLongestName) throw Malformed{"group"};
    return group;
  }

  size_t entries_ = 0;
};

}  // namespace

Inspection ReadInspection(protozero::data_view bytes) { return InspectionDecoder().Read(bytes); }

}  // namespace seep
